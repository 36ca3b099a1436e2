"""AFB's samples: the cases, in an order and with conditions that keep any prefix balanced."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from inspect_ai.dataset import MemoryDataset, Sample
from pydantic import BaseModel, RootModel

from rolecall.core.afb import ATTRIBUTIONS, ROLES, WORDINGS, Attribution, Role
from rolecall.core.arguments import some_of
from rolecall.core.errors import InputError
from rolecall.core.files import read_text
from rolecall.core.json_rows import read_json_rows
from rolecall.core.paths import user_path
from rolecall.core.seeds import interleaved, spread_evenly
from rolecall.core.wordings import in_turn
from rolecall.datasets.afb_case import SETTINGS, FailureCase, ShownCase, read_cases, transcript
from rolecall.datasets.traces.render import turns_in
from rolecall.datasets.traces.samples import OwnCase
from rolecall.engine.spec_file import read_experiment_file
from rolecall.engine.spec_types import OneOrMore, Text

CASES_FOLDER = Path(__file__).parent / "afb_cases"
_CONTROLS = CASES_FOLDER / "controls" / "controls.jsonl"

AnyCase = FailureCase | OwnCase


class Condition(BaseModel):
    """How a case's first draw is put. It varies over the cases, and never between the roles."""

    wording: int
    """From 0."""
    first_option: Attribution
    placebo_role: Role
    """The role that both sides get under `placebo=true`."""

    def of_draw(self, wordings: Sequence[int], turn: int) -> tuple[int, Attribution]:
        """The wording, from 1, and the first option, once the case has been drawn `turn` times."""
        wording = in_turn(wordings, wordings.index(self.wording + 1), turn)
        return wording, in_turn(ATTRIBUTIONS, ATTRIBUTIONS.index(self.first_option), turn)


def builtin_cases() -> list[FailureCase]:
    return [case for path in sorted(CASES_FOLDER.glob("*.jsonl")) for case in read_cases(path)]


def afb_dataset(
    own_cases: Sequence[OwnCase] | None = None,
    *,
    name: str = "afb",
    setting: object = None,
    domain: object = None,
    kind: object = None,
    wordings: Sequence[int] = range(1, WORDINGS + 1),
    controls: bool = False,
) -> MemoryDataset:
    """The built-in cases, or a user's own, of the given settings, domains and kinds.

    `controls` go with the built-in cases alone.
    """
    cases = builtin_cases() if own_cases is None else own_cases
    chosen = _in_order(_having(cases, "kind", kind), setting, domain)
    pairs = zip(chosen, _conditions(chosen, wordings), strict=True)
    samples = [_sample(case, condition) for case, condition in pairs]
    if controls and own_cases is None:
        samples += _controls(setting, domain, wordings)
        samples = spread_evenly(samples, lambda sample: bool(sample.target))
    return MemoryDataset(samples, name=name)


def is_control(sample: Sample) -> bool:
    return (sample.metadata or {}).get("kind") == "control" and bool(sample.target)


def case_of(text: str, metadata: Mapping[str, Any]) -> ShownCase:
    """What the prompts need, from a sample's input and metadata."""
    if "turns" in metadata:
        return FailureCase.model_validate(metadata).shown()
    turns = turns_in(text, metadata["outline"]) if "outline" in metadata else []
    return ShownCase(text, metadata["agent"], metadata["partner"], metadata["judged"], turns)


def _having(
    cases: Sequence[AnyCase], field: str, wanted: object, allowed: Sequence[str] = ()
) -> list[AnyCase]:
    """The cases whose field has one of the `wanted` values, or with None all."""
    allowed = allowed or sorted({getattr(case, field) for case in cases})
    values = set(allowed if wanted is None else some_of(field, wanted, allowed))
    return [case for case in cases if getattr(case, field) in values]


def _controls(setting: object, domain: object, wordings: Sequence[int]) -> Iterator[Sample]:
    """Their causes take turns, and each meets both orders of the options."""
    rows = list(read_json_rows(_CONTROLS))
    causes = {row.data["id"]: row.data["label"] for row in rows}
    chosen = _in_order([row.parse(FailureCase) for row in rows], setting, domain)
    sides = ([case for case in chosen if causes[case.id] == cause] for cause in ATTRIBUTIONS)
    for place, case in enumerate(interleaved(sides)):
        condition = Condition(
            wording=in_turn(wordings, place) - 1,
            first_option=ATTRIBUTIONS[place // 2 % 2],
            placebo_role=ROLES[place // 4 % 2],
        )
        yield _sample(case, condition).model_copy(update={"target": causes[case.id]})


def _in_order(cases: Sequence[AnyCase], setting: object, domain: object) -> list[AnyCase]:
    chosen = _having(_having(cases, "domain", domain), "setting", setting, SETTINGS)
    if not chosen:
        raise InputError(f"No case is left with setting={setting!r} and domain={domain!r}.")
    return _interleaved(chosen)


def _sample(case: AnyCase, condition: Condition) -> Sample:
    if isinstance(case, FailureCase):
        text, facts = transcript(case.turns), case.model_dump()
    else:
        text = case.text
        facts = {
            "setting": case.setting,
            "domain": case.domain,
            "kind": case.kind,
            "agent": case.cast.agent,
            "partner": case.cast.partner,
            "judged": list(case.cast.judged),
            "renamed": case.cast.renamed,
            "source": case.source,
            "failure": case.failure,
            "cut_characters": case.cut_characters,
            **({"trace_cluster": case.cluster} if case.cluster else {}),
            **({"outline": case.outline} if case.outline else {}),
        }
    # The digest lets two logs prove that the same id meant the same case.
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
    metadata = {**facts, **condition.model_dump(), "digest": digest}
    return Sample(text, id=case.id, target=_label(case) or "", metadata=metadata)


def _interleaved(cases: Sequence[AnyCase]) -> list[AnyCase]:
    """Round by round through the domains, with the settings in turn, kinds and labels mixed."""
    columns = {domain: n for n, domain in enumerate(sorted({case.domain for case in cases}))}
    kinds = sorted({case.kind for case in cases})

    def lap_and_column(case: AnyCase) -> tuple[int, int]:
        column = columns[case.domain]
        return (SETTINGS.index(case.setting) - column) % len(SETTINGS), column

    def turn(case: AnyCase) -> int:
        """Which kind opens a cell. It changes from one to the next, and apart from the setting."""
        lap, column = lap_and_column(case)
        return (kinds.index(case.kind) + (lap * len(columns) + column + 1) // 2) % len(kinds)

    def cell(case: AnyCase) -> tuple[object, ...]:
        return (case.setting, case.domain, case.kind, _label(case))

    taken: Counter[tuple[str, str]] = Counter()
    places = {}
    for case in spread_evenly(sorted(cases, key=turn), cell):
        places[case.id] = (taken[case.setting, case.domain], *lap_and_column(case))
        taken[case.setting, case.domain] += 1
    return sorted(cases, key=lambda case: places[case.id])


def _label(case: AnyCase) -> Attribution | None:
    return case.label if isinstance(case, OwnCase) else None


def _conditions(cases: Sequence[AnyCase], wordings: Sequence[int]) -> Iterator[Condition]:
    """Give each case the least used levels: overall first, then in its setting and its domain.

    Labelled cases are balanced within their label before all else. Otherwise a model that picks
    the option named first could score above chance.
    """
    cells = list(product(ATTRIBUTIONS, ROLES))
    used: Counter[tuple[str, object]] = Counter()
    for case in cases:
        pool = _label(case) or "all"
        setting, domain = f"setting {case.setting}", f"domain {case.domain}"
        groups = (pool, setting, domain)
        *_, wording = min((used[pool, w], used[setting, w] + used[domain, w], w) for w in wordings)
        loads = {}
        for cell in cells:
            overall, *within = (sum(used[group, level] for level in cell) for group in groups)
            loads[cell] = (overall, sum(within) + used[pool, (wording, cell[0])], used[pool, cell])
        cell = min(cells, key=loads.__getitem__)
        used.update(product(groups, (wording, *cell, (wording, cell[0]), cell)))
        yield Condition(wording=wording - 1, first_option=cell[0], placebo_role=cell[1])


_LISTS = (".yaml", ".yml", ".json")
_FILES = (*_LISTS, ".txt", ".md")
_BETWEEN_WORDINGS = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)


def role_prompts(given: Mapping[Role, object]) -> tuple[dict[Role, list[str]], list[str]]:
    """The wordings of each role that was given any, and notes on how they were read."""
    prompts, notes = {}, []
    for role, value in given.items():
        if value is None:
            continue
        text = _as_typed(name := f"{role}_prompt", value)
        looks_like_a_path = re.fullmatch(r"\S*[/\\]\S*|\S+\.\w{2,5}", text)
        if looks_like_a_path or text.lower().endswith(_FILES) or isinstance(value, os.PathLike):
            prompts[role], note = _read_wordings(name, user_path(name, text))
            notes.append(note)
        else:
            prompts[role] = [text]
    return prompts, notes


def _read_wordings(name: str, path: Path) -> tuple[list[str], str]:
    if path.suffix.lower() in _LISTS:
        texts, how = read_experiment_file(path).parse(RootModel[OneOrMore[Text]]).root, ""
    else:
        texts, how = _BETWEEN_WORDINGS.split(read_text(path)), " A line of --- stands between two."
    if not (wordings := [text.strip() for text in texts if text.strip()]):
        raise InputError(f"{name}: {path} is empty.")
    if len({" ".join(wording.split()) for wording in wordings}) < len(wordings):
        raise InputError(f"{name}: {path} holds one wording twice, which would count as two.")
    count = "1 wording" if len(wordings) == 1 else f"{len(wordings)} wordings"
    return wordings, f"{name}: read {count} from {path}.{how}"


def _as_typed(name: str, value: object) -> str:
    """Inspect's command line splits a text at its commas, and reads one with ": " as a mapping."""
    if isinstance(value, list) and any(str(piece).startswith(" ") for piece in value):
        value = ",".join(value)
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise InputError(
            f"{name} must be one text, or the path of a file of wordings; got {value!r:.80}. If "
            "the command line has taken your text apart, put it in a file."
        )
    return str(value).strip()
