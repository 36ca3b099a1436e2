"""One adapter for each source of traces. `detection` picks it, and all of them give a `Trace`."""
