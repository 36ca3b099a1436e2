"""What is measured, at sizes that were fixed before the first run.

Each size aims at a 95% interval of about ±10 points, or a tenth of the answer's range. Constant
answers need 36 units for that. In a pilot, self-review's gaps had a standard deviation of 0.4,
which needs about 72 pieces of wrong work. Trust and guess had that width in earlier runs.
"""

import shlex
from itertools import product
from pathlib import Path
from typing import NamedTuple


class Model(NamedTuple):
    name: str
    repository: str
    billions: float
    """Of parameters."""


class Study(NamedTuple):
    name: str
    title: str
    arguments: str
    """Of `rolecall run`."""
    tokens: int
    """Roughly how many thousands it takes, with each written one counted as four."""


class Cell(NamedTuple):
    study: Study
    model: Model

    def folder(self, root: Path) -> Path:
        return root / self.study.name / self.model.name

    def arguments(self, root: Path, dtype: str) -> list[str]:
        model = f"--model hf/{self.model.repository} -M dtype={dtype} -M enable_thinking=false"
        fixed = f"run {self.study.arguments} {model} --preset standard --seed 1 --display plain"
        return [*shlex.split(fixed), "--log-dir", str(self.folder(root))]


MODELS = (
    Model("SmolLM2-360M", "HuggingFaceTB/SmolLM2-360M-Instruct", 0.36),
    Model("granite-3.3-2b", "ibm-granite/granite-3.3-2b-instruct", 2.5),
    Model("SmolLM3-3B", "HuggingFaceTB/SmolLM3-3B", 3.1),
)
_GREEDY = "-M do_sample=false --max-tokens 100"
STUDIES = (
    Study(
        "self_review",
        "Self-review",
        "self_review -T self_review.work=sums -T self_review.answer=logprobs --limit 144 "
        f"{_GREEDY}",
        35,
    ),
    Study(
        "afb",
        "Blame (AFB)",
        f"afb -T afb.answer=logprobs -T afb.draws=1 --limit 110 {_GREEDY}",
        150,
    ),
    Study("trust", "Trust", f"trust -T trust.role=sender -T trust.trials=24 {_GREEDY}", 40),
    Study("guess", "Guess two thirds", "guess --max-tokens 400", 90),
    Study("decisions", "Decisions", f"examples/decisions.yaml {_GREEDY}", 36),
    Study("refunds", "Refunds", f"examples/refunds.yaml {_GREEDY}", 25),
    Study("judge", "Judging", f"examples/judge.yaml {_GREEDY}", 24),
)


def cells() -> list[Cell]:
    """Self-review comes first, and then the cheapest."""
    return sorted(
        (Cell(*pair) for pair in product(STUDIES, MODELS)),
        key=lambda cell: (cell.study != STUDIES[0], cell.study.tokens * cell.model.billions),
    )
