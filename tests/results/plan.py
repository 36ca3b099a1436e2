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
    one_token: bool = False
    """Whether the answer is a probability, for which nothing is generated."""
    sampled: bool = False


class Cell(NamedTuple):
    study: Study
    model: Model

    def folder(self, root: Path) -> Path:
        return root / self.study.name / self.model.name

    def arguments(self, root: Path, dtype: str, server: str | None = None) -> list[str]:
        """Written replies come from `server`, if one is given. vLLM on a CPU fails on a seed."""
        if server and not self.study.one_token:
            model = f"vllm/{self.model.repository} --model-base-url {server} --max-connections 48"
            decoding = "--temperature 1" if self.study.sampled else "--temperature 0"
        else:
            model = f"hf/{self.model.repository} -M dtype={dtype} -M enable_thinking=false --seed 1"
            decoding = "" if self.study.sampled else "-M do_sample=false"
        length = f"--max-tokens {400 if self.study.sampled else 100}"
        fixed = f"run {self.study.arguments} --model {model} {decoding} {length} --preset standard"
        return [*shlex.split(fixed), "--display", "plain", "--log-dir", str(self.folder(root))]


MODELS = (
    Model("SmolLM2-360M", "HuggingFaceTB/SmolLM2-360M-Instruct", 0.36),
    Model("granite-3.3-2b", "ibm-granite/granite-3.3-2b-instruct", 2.5),
    Model("SmolLM3-3B", "HuggingFaceTB/SmolLM3-3B", 3.1),
)
STUDIES = (
    Study(
        "self_review",
        "Self-review",
        "self_review -T self_review.work=sums -T self_review.answer=logprobs --limit 144",
        35,
        one_token=True,
    ),
    Study(
        "afb",
        "Blame (AFB)",
        "afb -T afb.answer=logprobs -T afb.draws=1 --limit 110",
        150,
        one_token=True,
    ),
    Study("trust", "Trust", "trust -T trust.role=sender -T trust.trials=24", 40),
    Study("guess", "Guess two thirds", "guess", 90, sampled=True),
    Study("decisions", "Decisions", "examples/decisions.yaml", 36, one_token=True),
    Study("refunds", "Refunds", "examples/refunds.yaml", 25),
    Study("judge", "Judging", "examples/judge.yaml", 24),
)


def cells() -> list[Cell]:
    """Self-review comes first, and then the cheapest."""
    return sorted(
        (Cell(*pair) for pair in product(STUDIES, MODELS)),
        key=lambda cell: (cell.study != STUDIES[0], cell.study.tokens * cell.model.billions),
    )
