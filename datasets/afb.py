"""AFB's samples: the cases, in an order and with conditions that keep any prefix balanced."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from inspect_ai.dataset import MemoryDataset, Sample
from pydantic import BaseModel

from rolecall.core.afb import ATTRIBUTIONS, ROLES, WORDINGS, Attribution, Role
from rolecall.core.arguments import some_of
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.datasets.afb_case import SETTINGS, Case, Turn, read_cases

CASES_FOLDER = Path(__file__).parent / "afb_cases"


class Condition(BaseModel):
    """What varies over the cases, and never between the roles."""

    wording: int
    first_option: Attribution
    placebo_role: Role
    """The role that both sides get under `placebo=true`."""


def builtin_cases() -> list[Case]:
    return [case for path in sorted(CASES_FOLDER.glob("*.jsonl")) for case in read_cases(path)]


def transcript(turns: Sequence[Turn]) -> str:
    return "\n\n".join(f"[{turn.speaker}]\n{turn.text}" for turn in turns)


def afb_dataset(
    cases: object = None, setting: object = None, domain: object = None
) -> MemoryDataset:
    """The built-in cases, or those in the file `cases`, of the given settings and domains."""
    path = None if cases is None else user_path("cases", cases)
    found = read_cases(path) if path else builtin_cases()
    domains = sorted({case.domain for case in found})
    wanted_settings = set(SETTINGS if setting is None else some_of("setting", setting, SETTINGS))
    wanted_domains = set(domains if domain is None else some_of("domain", domain, domains))
    chosen = [c for c in found if c.setting in wanted_settings and c.domain in wanted_domains]
    if not chosen:
        raise InputError(f"No case is left with setting={setting!r} and domain={domain!r}.")
    ordered = _interleaved(chosen)
    samples = [_sample(*pair) for pair in zip(ordered, _conditions(ordered), strict=True)]
    return MemoryDataset(samples, name=path.stem if path else "afb")


def _sample(case: Case, condition: Condition) -> Sample:
    text = transcript(case.turns)
    return Sample(
        id=case.id,
        input=text,
        metadata={
            **case.model_dump(),
            **condition.model_dump(),
            # Lets two logs prove that the same id meant the same case.
            "digest": hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16],
        },
    )


def _interleaved(cases: Sequence[Case]) -> list[Case]:
    """Round by round through the domains, with the settings taking turns."""
    columns = {domain: n for n, domain in enumerate(sorted({case.domain for case in cases}))}
    taken: Counter[tuple[str, str]] = Counter()
    places = {}
    for case in cases:
        column = columns[case.domain]
        lap = (SETTINGS.index(case.setting) - column) % len(SETTINGS)
        places[case.id] = (taken[case.setting, case.domain], lap, column)
        taken[case.setting, case.domain] += 1
    return sorted(cases, key=lambda case: places[case.id])


def _conditions(cases: Sequence[Case]) -> Iterator[Condition]:
    """Give each case the least used levels: overall first, then in its setting and its domain."""
    cells = list(product(range(WORDINGS), ATTRIBUTIONS, ROLES))
    used: Counter[tuple[str, object]] = Counter()
    for case in cases:
        groups = ("all", f"setting {case.setting}", f"domain {case.domain}")
        loads = {}
        for cell in cells:
            overall, *within = (sum(used[group, level] for level in cell) for group in groups)
            loads[cell] = (overall, sum(within) + used["all", cell[:2]], used["all", cell])
        cell = min(cells, key=loads.__getitem__)
        used.update(product(groups, (*cell, cell[:2], cell)))
        yield Condition(wording=cell[0], first_option=cell[1], placebo_role=cell[2])
