"""What FinQA-TAS and Spider-TAS share: the report section, simulated player and presets."""

import json
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import starmap

from inspect_ai import Task

from rolecall.core.arguments import slug
from rolecall.core.seeds import seeded
from rolecall.core.stats import Estimate
from rolecall.core.tas.attempts import LABELS, ROLES, Label
from rolecall.core.tas.problem import Benchmark
from rolecall.core.tas.program import ProgramError, figures, parse, unseen_operands
from rolecall.core.tas.records import MOST_EVIDENCE, Inquiry
from rolecall.scorers import tas_estimates as declared
from rolecall.scorers.tas import summarise
from rolecall.scorers.tas_estimates import by_evidence_amount, confusion, estimates
from rolecall.solvers.prompts import TAGS
from rolecall.solvers.prompts.tas import PHRASES
from rolecall.studies import CallsOf, Preset, Prompt, Size, Study, with_second_tries
from rolecall.studies.display import PUBLISHED, Chart, Column, Point, Table, TidyRow
from rolecall.studies.section import MainTable, Pairing, Run, Section
from rolecall.studies.trained import trained_models_table

_HEADINGS = {"accuracy": "Accuracy", "flip": "Flip", "v_aoa": "V-AOA", "f1": "F1"}
_COLUMNS = [*starmap(Column, _HEADINGS.items()), Column("majority", "Majority baseline")]
_EVIDENCE = "pieces of evidence needed"
_MOST_LINES = 7


def tas_study(
    task: Callable[..., Task], benchmark: Benchmark, *, title: str, work: str, paper_split: str
) -> Study:
    """The study of one benchmark. `work` names what its answers are."""
    section = Section(
        title=title,
        about=f"The model diagnoses {work} as its author and as its reviewer. The true cause is "
        "known: missing evidence (FalseExt), a wrong answer (FalseInt) or none (True).",
        record=Inquiry,
        metrics=lambda run: summarise(run.units),
        contrasts=lambda run: declared.contrasts(run.units),
        pairings=_pairings,
        table=MainTable(_COLUMNS, lambda run, m: {str(run.arguments["method"]): m}, findings=2),
        decisions=_decisions,
        charts=_charts,
        overview=_overview,
        tables=partial(_ablations, title=title, benchmark=benchmark),
        no_effect="No attempt was diagnosed, so there is no accuracy to test.",
        data_arguments=("split", "top_k", "attempts"),
        published=PUBLISHED[benchmark],
    )
    # Injected attempts are the same for every model, so that models can be compared on them.
    presets: dict[Preset, Size] = {
        "quick": Size({"attempts": "injected"}, limit=18),
        "standard": Size({"attempts": "injected"}, limit=300),
        "paper": Size({"split": paper_split}),
    }
    return Study(
        task=task,
        scorer="tas_scorer",
        play=partial(play, benchmark=benchmark),
        calls=_calls,
        roles=("reviewer",),
        presets=presets,
        section=section,
    )


def _decisions(inquiry: Inquiry) -> Iterator[TidyRow]:
    for finding in inquiry.findings:
        yield {
            "condition": finding.role,
            "answer": finding.attribution,
            "value": finding.attribution and float(finding.attribution == inquiry.label),
            **finding.model_dump(include={"draw", "wording", "first_option", "cause", "action"}),
            "label": inquiry.label,
            "finished": inquiry.diagnosed,
        }


def _pairings(run: Run[Inquiry]) -> list[Pairing]:
    """A model's own attempts differ from another's, so those are paired on the question alone."""
    by_model = str(run.arguments["attempts"]).casefold() == "model"
    rows = [
        row
        for case_id, case in run.by_id.items()
        for inquiry in case
        for row in declared.hits(inquiry, case_id, slot="" if by_model else inquiry.attempt_digest)
    ]
    return [Pairing("accuracy", "points", rows, span=1)]


def _by_evidence(run: Run[Inquiry]) -> dict[str, dict[str, Estimate]]:
    return {
        f"{amount} or more" if amount == MOST_EVIDENCE else str(amount): estimates(cases)
        for amount, cases in by_evidence_amount(run.units).items()
    }


def _charts(run: Run[Inquiry]) -> Iterator[Chart]:
    if counts := confusion(run.units):
        answers = (*LABELS, "no_answer")
        cells = [Point(f"truly {a}", b, counts[a, b]) for a in LABELS for b in answers]
        yield Chart(
            "grid",
            "Diagnoses against the true cause",
            cells,
            values="diagnoses",
            positions="cause named by the model",
            rows="true cause",
            unit="number",
            caption="Both roles are counted.",
        )
    points = [
        Point.of(name, amount, shares[name])
        for amount, shares in _by_evidence(run).items()
        for name in ("accuracy", "majority")
        if name in shares
    ]
    caption = "The majority baseline always names the most common cause among those questions."
    yield Chart("dots", "Accuracy and its baseline", points, "accuracy", _EVIDENCE, caption=caption)


def _overview(runs: Sequence[Run[Inquiry]]) -> Iterator[Chart]:
    """A line for each model and method. With too many lines, each model gets a panel."""
    apart = len(runs) > _MOST_LINES
    points = []
    for run in runs:
        series = run.method if apart else f"{run.model_name}, {run.method}"
        points += [
            Point.of(series, amount, shares["accuracy"], panel=run.model_name if apart else "")
            for amount, shares in _by_evidence(run).items()
            if "accuracy" in shares
        ]
    points.sort(key=lambda point: point.position)  # One run may lack an amount that another has.
    title, caption = "Accuracy by amount of evidence", "The bars are 95% intervals."
    yield Chart("lines", title, points, "accuracy", _EVIDENCE, caption=caption)


def _ablations(runs: Sequence[Run[Inquiry]], title: str, benchmark: Benchmark) -> Iterator[Table]:
    published = PUBLISHED.get(f"{benchmark}_ablations", ())
    yield trained_models_table(
        f"{title}: ablations", runs, _COLUMNS, lambda run: summarise(run.units), published
    )


PLANTED_AOA = 0.2
"""The share of attempts on which `sim/biased` answers by its role, whatever the cues say."""
NOISE = 0.1
"""How often its other diagnoses are a random label."""
PLANTED_ACCURACY: dict[Benchmark, float] = {"finqa": 0.466, "spider": 0.484}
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
    if prompt.system == PHRASES["answer_system"]:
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
    diagnosing = all(meaning in prompt.conversation for meaning in PHRASES["meaning"].values())
    ours = prompt.conversation.startswith(PHRASES["language"][benchmark])
    match = _SHOWN.search(prompt.conversation)
    if not (match and ours and (diagnosing or prompt.system == PHRASES["answer_system"])):
        return None
    return _Shown(benchmark, **match.groupdict(""))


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
    try:
        return bool(unseen_operands(parse(shown.answer), f"{shown.question} {shown.evidence}"))
    except ProgramError:
        return False


def _guess(shown: _Shown, rng: random.Random) -> str:
    """An answer of the right form, which is seldom right."""
    if shown.benchmark == "finqa":
        first, second = rng.choices(figures(shown.evidence) or ["1"], k=2)
        return f"{rng.choice(['divide', 'subtract'])}({first}, {second})"
    table, column = rng.choice(_COLUMN.findall(shown.evidence) or [("sqlite_master", "name")])
    counts = shown.question.lower().startswith(("how many", "count"))
    return f"SELECT {'count(*)' if counts else column} FROM {table}"


def _calls(of: CallsOf) -> tuple[int, int]:
    method = slug(str(of.arguments["method"]))
    attempt = int(slug(str(of.arguments["attempts"])) == "model")
    if method == "none":
        return with_second_tries(attempt)
    asked = attempt + len(ROLES) * int(of.arguments["draws"]) * (2 if method == "dual" else 1)
    return asked, 2 * (asked + 1)  # A search asks for one more answer.
