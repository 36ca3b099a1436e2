"""An adapter for each source of traces. `detection` lists them, and each gives a `Trace`."""
