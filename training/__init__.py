"""Training the ReTAS model."""
