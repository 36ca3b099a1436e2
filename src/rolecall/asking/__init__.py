"""Asking a model, and all else that touches the state of Inspect's run."""
