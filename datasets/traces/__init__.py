"""Users' own runs. `reading` takes each through files, formats, transcript and outcomes."""
