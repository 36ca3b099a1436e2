"""Until its last user has moved."""

from rolecall.solvers.prompts.afb import SHARE as SHARE
