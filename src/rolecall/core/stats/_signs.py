"""The sign test, which is McNemar's on paired yes/no answers."""

from collections.abc import Sequence

import numpy as np


def sign_p(differences: Sequence[float], alternative: str) -> float | None:
    """The exact p of flipping signs, or None unless all but the zeros are of one size."""
    moved = np.array([each for each in differences if each])
    if not len(moved) or np.ptp(np.abs(moved)):
        return None
    from scipy.special import bdtrc  # Slow to import, and Inspect loads us in every run.

    above, count = int((moved > 0).sum()), len(moved)
    if alternative == "greater":
        return float(bdtrc(above - 1, count, 0.5))
    return min(1.0, 2 * float(bdtrc(max(above, count - above) - 1, count, 0.5)))
