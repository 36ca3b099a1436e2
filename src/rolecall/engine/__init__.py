"""A user's own experiment: its design, the checks of that, and what a run of it stores."""
