"""Each study's part of the report: its finding, its charts and its published figures."""
