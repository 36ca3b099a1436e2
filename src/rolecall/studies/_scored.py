"""A log's samples, as a study's section takes them."""

from collections.abc import Iterable

from inspect_ai.log import EvalSample

from rolecall.studies.results import Record, Scored, Section


def scored_samples(
    samples: Iterable[EvalSample], scorer: str, section: Section[Record]
) -> list[Scored[Record]]:
    return [
        Scored(
            str(sample.id),
            section.upgraded(section.record.model_validate(score.metadata), sample.metadata),
            {key: str(sample.metadata[key]) for key in section.tags if key in sample.metadata},
            sample.epoch,
        )
        for sample in samples
        if (score := (sample.scores or {}).get(scorer))
    ]
