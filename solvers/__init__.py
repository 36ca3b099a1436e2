"""Prompts and model calls."""
