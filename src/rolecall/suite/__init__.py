"""Running several studies on several models, and saying beforehand what that will take."""
