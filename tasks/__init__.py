"""One short file per study: each checks its arguments and joins a dataset, solver and scorer."""
