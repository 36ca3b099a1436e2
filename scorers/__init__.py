"""Scorers and metrics: pure functions of what a solver stored."""
