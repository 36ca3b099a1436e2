"""Speed and memory, measured against targets. `make bench` runs every module here."""
