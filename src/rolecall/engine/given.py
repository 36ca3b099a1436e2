"""Until the calibration has moved to `Source`."""

from rolecall.engine.spec_file import Source

Given = Source
