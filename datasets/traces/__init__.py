"""Users' own failed runs, in whatever format they were saved. `reading.read_traces` is the door."""
