"""The questions of one split, and those that had to be left out."""

from collections import Counter
from dataclasses import dataclass, field
from logging import getLogger
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.core.tas.problem import Problem

logger = getLogger(__name__)


@dataclass
class Split:
    path: Path
    problems: list[Problem] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each unusable question is so, by its id."""

    def announced(self) -> "Split":
        """After a warning that counts the skipped questions."""
        counts = Counter(self.skipped.values())
        reasons = ", ".join(f"{count} because {reason}" for reason, count in counts.items())
        if not self.problems:
            raise InputError(f"{self.path} has no usable question: skipped {reasons}.")
        if self.skipped:
            total = len(self.problems) + len(self.skipped)
            logger.warning(f"Skipped {len(self.skipped)} of {total} in {self.path}: {reasons}.")
        return self
