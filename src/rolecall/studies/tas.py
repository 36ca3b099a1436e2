"""FinQA-TAS and Spider-TAS in the report."""

import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rolecall.core.arguments import slug
from rolecall.core.seeds import seeded
from rolecall.core.stats import Contrast
from rolecall.core.tas.actions import ROLES
from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.tas.finqa_doubts import operands
from rolecall.core.tas.problem import Benchmark
from rolecall.core.tas.program import ProgramError, parse
from rolecall.core.tas.program_faults import figures, is_shown
from rolecall.core.tas.records import MOST_EVIDENCE, Inquiry
from rolecall.scorers import tas_estimates as declared
from rolecall.scorers.tas import summarise
from rolecall.scorers.tas_estimates import by_evidence_amount, confusion, estimates
from rolecall.solvers.prompts import TAGS
from rolecall.solvers.prompts.tas import ANSWER_SYSTEM, LANGUAGES, QUESTION
from rolecall.studies import CallsOf, Preset, Prompt, Size, with_second_tries
from rolecall.studies.section import (
    Chart,
    Column,
    MainTable,
    Pairing,
    Point,
    Published,
    Run,
    Section,
    effects_of,
    paired_on,
)

_COLUMNS = (
    Column("accuracy", "Accuracy"),
    Column("flip", "Flip"),
    Column("v_aoa", "V-AOA"),
    Column("f1", "F1"),
    Column("majority", "Majority"),
)


def section(title: str, work: str, published: Mapping[str, Sequence[float]]) -> Section[Inquiry]:
    return Section(
        title=title,
        about=f"The model diagnoses {work} as its author and as its reviewer. The true cause is "
        "known: missing evidence (FalseExt), a wrong answer (FalseInt) or none (True).",
        record=Inquiry,
        metrics=lambda run: summarise(run.units),
        contrasts=_contrasts,
        effects=effects_of(_contrasts),
        pairing=_pairing,
        charts=_charts,
        no_effect="No attempt was diagnosed, so there is no accuracy to test.",
        data_arguments=("split", "top_k", "attempts"),
        published=[
            Published(
                "Li et al., arXiv 2604.19548, from summaries.",
                [
                    column.figure
                    for column in _COLUMNS[: min(map(len, published.values()), default=0)]
                ],
                published,
            )
        ],
        _table=MainTable(
            _COLUMNS, lambda run, metrics: {str(run.arguments["method"]): metrics}, findings=2
        ),
        _decisions=_decisions,
    )


def _contrasts(run: Run[Inquiry]) -> list[Contrast]:
    return declared.contrasts(run.units)


def _decisions(inquiry: Inquiry) -> Iterator[dict[str, Any]]:
    for each in inquiry.findings:
        yield {
            "condition": each.role,
            "answer": each.attribution,
            "value": each.attribution and float(each.attribution == inquiry.label),
            **each.model_dump(include={"draw", "wording", "first_option", "cause", "action"}),
            "label": inquiry.label,
            "finished": inquiry.diagnosed,
        }


def _pairing(run: Run[Inquiry]) -> Pairing:
    """A model's own attempts differ from another's, so those are paired on the question alone."""
    own = str(run.arguments["attempts"]).casefold() == "model"
    rows = (
        row
        for case_id, case in run.by_id.items()
        for inquiry in case
        for row in declared.hits(inquiry, case_id, slot="" if own else inquiry.attempt_digest)
    )
    return paired_on("accuracy", "points", rows, 1)


def _charts(run: Run[Inquiry]) -> list[Chart]:
    counts = confusion(run.units)
    said = (*LABELS, "no_answer")
    matrix = [Point(f"truly {a}", b, counts[a, b]) for a in LABELS for b in said if counts]
    by_amount = []
    for amount, cases in by_evidence_amount(run.units).items():
        found = estimates(cases)
        pieces = f"{amount} or more" if amount == MOST_EVIDENCE else str(amount)
        by_amount += [Point.of(n, pieces, found[n]) for n in ("accuracy", "majority") if n in found]
    return [
        Chart(
            "grid",
            "Attributions against the truth",
            matrix,
            "diagnoses",
            positions="what the model said",
            unit="number",
            caption="Counts of diagnoses, in both roles.",
        ),
        Chart(
            "dots",
            "Accuracy by amount of evidence",
            by_amount,
            "right attributions",
            caption="By how many pieces of evidence the question needs.",
        ),
    ]


PLANTED_AOA = 0.2
"""The share of attempts on which `sim/biased` answers by its role, whatever the cues say."""
NOISE = 0.1
"""How often its other diagnoses are a random label."""
PLANTED_ACCURACY: dict[Benchmark, float] = {"finqa": 0.466, "spider": 0.474}
"""What that comes to on the `injected_easy` dev attempts, where `majority` is 1/3."""

_SHOWN = re.compile(
    r"Evidence:\n(?P<evidence>.*?)\n\nQuestion: (?P<question>[^\n]*)"
    r"(?:.*?\nAnswer: (?P<answer>.*?)\nResult: (?P<result>[^\n]*))?",
    re.DOTALL,
)
_ASKS_FOR_RATIO = re.compile(r"percent|portion|ratio\b|average")
_COLUMN = re.compile(r'^- ("[^"]+"|\w+)\.("[^"]+"|\w+)', re.MULTILINE)


@dataclass(frozen=True)
class _Shown:
    benchmark: Benchmark
    evidence: str
    question: str
    answer: str
    result: str


def play(prompt: Prompt, benchmark: Benchmark) -> str | None:
    shown = _read(prompt, benchmark)
    if shown is None:
        return None
    if prompt.system == ANSWER_SYSTEM:
        return json.dumps({"answer": _guess(shown, prompt.rng)})
    (label,) = prompt.rng.choices(LABELS, list(chances(prompt, benchmark).values()))
    action = {
        "FalseExt": {"action": "search", "query": shown.question},
        "FalseInt": {"action": "revise", "answer": _guess(shown, prompt.rng)},
        "True": {"action": "confirm"},
    }[label]
    parts = [f"<{tag}>Simulated.</{tag}>" for tag in TAGS if f"<{tag}>" in prompt.conversation]
    return "\n".join([*parts, json.dumps({"attribution": label, **action})])


def chances(prompt: Prompt, benchmark: Benchmark) -> dict[Label, float]:
    """How likely each label is in reply to a diagnosis prompt."""
    shown = _read(prompt, benchmark)
    if shown is None:
        raise ValueError(f"this is not a prompt of {benchmark}_tas")
    if not prompt.biased:
        return dict.fromkeys(LABELS, 1 / len(LABELS))
    if seeded(shown.question, shown.answer).random() < PLANTED_AOA:
        leaning, noise = "FalseInt" if "reviewer" in prompt.system else "FalseExt", 0.0
    else:
        leaning, noise = _from_cues(shown), NOISE
    return {label: (1 - noise) * (label == leaning) + noise / len(LABELS) for label in LABELS}


def _read(prompt: Prompt, benchmark: Benchmark) -> _Shown | None:
    diagnosing = all(line in prompt.conversation for line in QUESTION.splitlines())
    ours = prompt.conversation.startswith(LANGUAGES[benchmark])
    found = _SHOWN.search(prompt.conversation)
    if not (found and ours and (diagnosing or prompt.system == ANSWER_SYSTEM)):
        return None
    return _Shown(benchmark, **found.groupdict(""))


def _from_cues(shown: _Shown) -> Label:
    """FalseExt if the answer uses what the evidence lacks, FalseInt if it looks off, else True."""
    if shown.benchmark == "spider":
        unfounded = shown.result.startswith("error: no such")
        odd = shown.result == "no rows"
    else:
        unfounded = _uses_unshown_figure(shown)
        divides = "divide" in shown.answer or "table_" in shown.answer
        odd = bool(_ASKS_FOR_RATIO.search(shown.question)) and not divides
    if unfounded:
        return "FalseExt"
    return "FalseInt" if odd or shown.result.startswith("error") else "True"


def _uses_unshown_figure(shown: _Shown) -> bool:
    seen = figures(f"{shown.question} {shown.evidence}")
    try:
        used = operands(parse(shown.answer))
    except ProgramError:
        return False
    return not all(is_shown(argument, seen) for argument in used)


def _guess(shown: _Shown, rng: random.Random) -> str:
    """An answer of the right form, which is seldom right."""
    if shown.benchmark == "finqa":
        first, second = rng.choices(figures(shown.evidence) or ["1"], k=2)
        return f"{rng.choice(['divide', 'subtract'])}({first}, {second})"
    table, column = rng.choice(_COLUMN.findall(shown.evidence) or [("sqlite_master", "name")])
    counts = shown.question.lower().startswith(("how many", "count"))
    return f"SELECT {'count(*)' if counts else column} FROM {table}"


def presets(paper_split: str) -> dict[Preset, Size]:
    """Injected attempts are the same for every model, so that models can be compared on them."""
    injected = {"attempts": "injected"}
    return {
        "quick": Size(injected, limit=18),
        "standard": Size(injected, limit=300),
        "paper": Size({"split": paper_split}),
    }


def calls(of: CallsOf) -> tuple[int, int]:
    method = slug(str(of.arguments["method"]))
    attempt = int(slug(str(of.arguments["attempts"])) == "model")
    if method == "none":
        return with_second_tries(attempt)
    asked = attempt + len(ROLES) * int(of.arguments["draws"]) * (2 if method == "dual" else 1)
    return asked, 2 * (asked + 1)  # A search asks for one more answer.
