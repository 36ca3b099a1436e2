"""The scores of a log, by sample."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from inspect_ai.scorer import SampleScore


def stored_by_sample(scores: Iterable[SampleScore]) -> list[list[dict[str, Any]]]:
    """The scores' metadata, one list per sample: its epochs are not new units."""
    samples = defaultdict(list)
    for score in scores:
        samples[str(score.sample_id)].append(score.score.metadata or {})
    return [samples[sample_id] for sample_id in sorted(samples)]
