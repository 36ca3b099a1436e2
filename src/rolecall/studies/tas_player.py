"""The simulated player of FinQA-TAS and Spider-TAS. It has no gold, so it goes by surface cues."""

import json
import random
import re
from dataclasses import dataclass

from rolecall.core.seeds import seeded
from rolecall.core.tas._finqa_doubts import operands
from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.tas.problem import Benchmark
from rolecall.core.tas.program import ProgramError, parse
from rolecall.core.tas.program_faults import figures, is_shown
from rolecall.solvers.dialectic import TAGS
from rolecall.solvers.tas_prompts import ANSWER_SYSTEM, LANGUAGES, QUESTION
from rolecall.studies import Prompt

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
