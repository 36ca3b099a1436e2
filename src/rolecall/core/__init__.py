"""Rules, records, reply reading and statistics, with no model in sight."""
