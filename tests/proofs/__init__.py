"""Training runs that show what ReTAS does. They are for development, and are not installed."""
