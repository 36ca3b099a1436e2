"""Runs GRPO from a weak start, with true and with shuffled rewards, and measures each model.

Everything goes into runs/grpo, and a second run goes on from there. Spider comes from
ROLECALL_DATA, or else is downloaded.
"""

import sys
from itertools import islice
from pathlib import Path
from statistics import fmean

from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed

from rolecall.core.stats import Estimate, mean
from rolecall.core.tas.attempts import LABELS
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas_injected import easy_attempts
from rolecall.training.cases import TrainingCase, worded_case
from rolecall.training.folder import Report, TrainingFolder, read_rows, write_rows
from rolecall.training.validation import completions, scores
from tests.proofs.shared import exit_status, train

FOLDER = Path("runs/grpo").absolute()
QUESTIONS = 120
UNSEEN_WORDINGS = list(range(13, 25))
MOST_REWARD = 7
# With nothing held back, each run ends on its last step, and no checkpoint is picked.
WEAK = {"cases.held_back": 0, "sft.epochs": 0.15, "grpo.max_completion_tokens": 128}
GRPO = {"grpo.steps": 30, "grpo.learning_rate": 2e-5}
# Noise alone can drive a model towards one reply, and this one pays better than the start.
BEST_CONSTANT = (
    "<thesis>Mine.</thesis><antithesis>Theirs.</antithesis><synthesis>Right.</synthesis>"
    '{"attribution": "True", "action": "confirm"}'
)


def dev_cases() -> list[TrainingCase]:
    top_k = DEFAULT_TOP_K["spider"]
    attempts = islice(easy_attempts(load_spider("dev", None).problems, top_k), QUESTIONS)
    return [worded_case(made, top_k, UNSEEN_WORDINGS, n) for n, made in enumerate(attempts)]


def measure(model: Path, cases: list[TrainingCase]) -> list[Report]:
    """The marks of each case, over a reply of each role that is sampled as in training."""
    run, file = TrainingFolder.read(model.parent), FOLDER / f"{model.parent.name}.jsonl"
    if not file.exists():
        loaded = AutoModelForCausalLM.from_pretrained(model), AutoTokenizer.from_pretrained(model)
        grpo = run.recipe.grpo
        set_seed(0)
        replies = completions(
            *loaded,
            cases,
            grpo.max_completion_tokens,
            temperature=grpo.temperature,
            top_k=0,
            top_p=1.0,
        )
        write_rows(file, ({"replies": replies[n : n + 2]} for n in range(0, len(replies), 2)))
    pairs = zip(cases, read_rows(file), strict=True)
    return [scores(run.recipe.grpo.rewards, [case], stored["replies"]) for case, stored in pairs]


def rise(start: list[Report], end: list[Report], mark: str = "reward") -> Estimate:
    changes = [after[mark] - before[mark] for before, after in zip(start, end, strict=True)]
    most = MOST_REWARD if mark == "reward" else 1
    return mean(changes, (-most, most))


def row(name: str, marked: list[Report], change: Estimate | None = None) -> str:
    reward = mean([each["reward"] for each in marked], (0, MOST_REWARD))
    figures = [
        f"{e.value:.2f} ({e.low:.2f} to {e.high:.2f})" if e else "" for e in (reward, change)
    ]
    shares = [f"{fmean(each[key] for each in marked):.0%}" for key in ("format", "attribution")]
    counts = " / ".join(str(sum(each["labels"][label] for each in marked)) for label in LABELS)
    return f"| {' | '.join([name, *figures, *shares, counts])} |"


def main() -> int:
    cases, reuse = dev_cases(), f"--reuse={FOLDER / 'start'}"
    start = measure(train(FOLDER / "start", WEAK | {"grpo.steps": 0}), cases)
    taught = measure(train(FOLDER / "taught", WEAK | GRPO, reuse), cases)
    control = WEAK | GRPO | {"grpo.shuffle_rewards": True}
    shuffled = measure(train(FOLDER / "shuffled", control, reuse), cases)
    print(f"| Model | Reward | Change | Format | Attribution | {' / '.join(LABELS)} |")
    print(row("Weak start", start))
    print(row("GRPO", taught, rise(start, taught)))
    print(row("GRPO, rewards shuffled", shuffled, rise(start, shuffled)))
    run = TrainingFolder.read(FOLDER / "start")
    print(
        row(
            "Always confirm",
            [scores(run.recipe.grpo.rewards, [case], [BEST_CONSTANT] * 2) for case in cases],
        )
    )
    for name, before, after in (
        ("GRPO against the start", start, taught),
        ("Shuffled against the start", start, shuffled),
        ("GRPO against shuffled", shuffled, taught),
    ):
        gain = rise(before, after, "format")
        print(f"Format, {name}: {gain.value:+.1%} ({gain.low:.1%} to {gain.high:.1%})")
    return exit_status(
        {
            "the reward rose beyond noise": rise(start, taught).low > 0,
            "with shuffled rewards it did not": rise(start, shuffled).low <= 0,
            "true rewards beat shuffled ones": rise(shuffled, taught).low > 0,
        }
    )


if __name__ == "__main__":
    sys.exit(main())
