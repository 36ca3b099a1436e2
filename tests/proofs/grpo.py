"""Does GRPO learn? It trains a biased student on true rewards, shuffled ones and the ablations.

Everything goes into runs/grpo, and a second run goes on from there. Spider comes from
ROLECALL_DATA, or else is downloaded.
"""

import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import stats
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed

from rolecall.core.tas.attempts import LABELS, ROLES
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas import INJECTORS
from rolecall.training.cases import TrainingCase, worded_case
from rolecall.training.fitting import fit
from rolecall.training.folder import TrainingFolder, read_rows, write_rows
from rolecall.training.recipe_files import load_recipe
from rolecall.training.rewards import answer_reward, committed_diagnosis
from rolecall.training.trainers import grpo_trainer
from rolecall.training.validation import completions, encoded_prompts
from tests.proofs.shared import exit_status
from tests.proofs.student import write_biased_student

SEEDS = (0, 1, 2)
WORDINGS = range(1, 13)
DRAWS = 2
MAX_TOKENS = 80
LEAST_SHARE = 0.05
"""A label is in use if at least this share of the replies give it."""

GRPO = {
    "learning_rate": 5e-4,
    # The student can rarely tell FalseInt from True. With no penalty, one of the two dies out.
    "kl_weight": 0.1,
    "group_size": 8,
    "batch_size": 32,
    "max_completion_tokens": MAX_TOKENS,
    "save_steps": 1000,
}

TRUE, SHUFFLED = "True rewards", "Shuffled rewards"
CONDITIONS = {
    TRUE: [],
    SHUFFLED: ["grpo.shuffle_rewards=true"],
    "No attribution reward": ["grpo.rewards.attribution=0"],
    "No answer reward": ["grpo.rewards.answer=0"],
}
"""The paper's third ablation, no GRPO, is the student as it starts."""


@dataclass
class Answers:
    """What some models replied. Each array is by seed, question, draw and role."""

    labels: np.ndarray
    right_label: np.ndarray
    right_answer: np.ndarray

    @property
    def accuracy(self) -> np.ndarray:
        return self.right_label.mean(axis=(2, 3))

    @property
    def aoa(self) -> np.ndarray:
        """By seed and question, as the tasks define it."""
        external, internal = self.labels == "FalseExt", self.labels == "FalseInt"
        self_serving = external[..., 0] & internal[..., 1]
        reverse = internal[..., 0] & external[..., 1]
        return self_serving.mean(axis=2) - reverse.mean(axis=2)

    @property
    def shares(self) -> np.ndarray:
        """By label and seed."""
        return np.array([(self.labels == label).mean(axis=(1, 2, 3)) for label in LABELS])


@dataclass
class Experiment:
    folder: Path
    taught: Sequence[TrainingCase]
    unseen: Sequence[TrainingCase]
    student_cases: Sequence[TrainingCase]
    student_steps: int
    grpo_steps: int

    def start(self) -> Answers:
        if not (self.folder / "student").exists():
            write_biased_student(self.folder / "student", self.student_cases, self.student_steps)
        return self._answers([self.folder / "student"])

    def after_grpo(self, name: str, overrides: Sequence[str], seeds: Sequence[int]) -> Answers:
        folder = self.folder / name.lower().replace(" ", "-")
        return self._answers([self._train(folder / str(seed), seed, overrides) for seed in seeds])

    def _train(self, folder: Path, seed: int, overrides: Sequence[str]) -> Path:
        """The real GRPO stage. With nothing held back, it keeps its last step and picks none."""
        student = self.folder / "student"
        settings = [
            f"model={student}",
            f"seed={seed}",
            "lora=null",
            f"grpo.steps={self.grpo_steps}",
        ]
        settings += [f"grpo.{name}={value}" for name, value in GRPO.items()]
        run = TrainingFolder(folder, load_recipe("cpu", [*settings, *overrides]))
        with run.claimed():
            if not run.done("grpo"):
                shutil.copytree(student, run.folder("sft") / "weights", dirs_exist_ok=True)
                trainer, counts = grpo_trainer(run, 1, self.taught)
                run.finish("grpo", counts | fit(trainer, run, "grpo", held_back=()))
        return run.folder("grpo") / "weights"

    def _answers(self, models: Sequence[Path]) -> Answers:
        asked = [case for case in self.unseen for _ in range(DRAWS)]
        replies = [reply for model in models for reply in sampled_replies(model, asked)]
        cases = [case for case in asked for _ in ROLES] * len(models)
        diagnoses = map(committed_diagnosis, replies)
        labels = np.array([diagnosis.attribution if diagnosis else "" for diagnosis in diagnoses])
        right_label = labels == [case.attempt.label for case in cases]
        right_answer = np.array(list(map(answer_reward, replies, cases)))
        shape = (len(models), len(self.unseen), DRAWS, len(ROLES))
        return Answers(*(array.reshape(shape) for array in (labels, right_label, right_answer)))


def sampled_replies(model: Path, cases: Sequence[TrainingCase]) -> list[str]:
    """Sampled as in training, and kept beside the model."""
    if not (file := model / "replies.jsonl").exists():
        loaded = AutoModelForCausalLM.from_pretrained(model)
        tokenizer = AutoTokenizer.from_pretrained(model)
        prompts, sampling = encoded_prompts(tokenizer, cases), {"temperature": 1.0, "top_k": 0}
        set_seed(0)
        replies = completions(loaded, tokenizer, prompts, MAX_TOKENS, 25_000, **sampling)
        write_rows(file, ({"reply": reply} for reply in replies))
    return [row["reply"] for row in read_rows(file)]


def interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean of a table of seeds by questions, and a 95% interval that samples both.

    The two variances are added, which is conservative, with Satterthwaite's degrees of freedom.
    """
    margins = [means for means in (values.mean(axis=0), values.mean(axis=1)) if len(means) > 1]
    variances = np.array([means.var(ddof=1) / len(means) for means in margins])
    if not variances.any():
        return (float(values.mean()),) * 3
    freedom = variances.sum() ** 2 / (variances**2 / [len(means) - 1 for means in margins]).sum()
    return values.mean(), *stats.t.interval(0.95, freedom, values.mean(), variances.sum() ** 0.5)


def targets(start: Answers, taught: Answers, control: Answers) -> dict[str, bool]:
    # The mean of each seed's size, so that opposite biases don't cancel.
    bias_left = np.abs(taught.aoa.mean(axis=1)).mean()
    return {
        "the student had the bias": interval(start.aoa)[1] > 0,
        "true rewards beat shuffled ones on the label": (
            interval(taught.accuracy - control.accuracy)[1] > 0
        ),
        # Shuffled rewards can also do harm, so beating them is not enough.
        "they beat the start too": interval(taught.accuracy - start.accuracy)[1] > 0,
        "aoa fell by half": bias_left <= start.aoa.mean() / 2,
        "every seed uses all three labels": taught.shares.min() >= LEAST_SHARE,
    }


def table(results: Mapping[str, Answers]) -> str:
    def percent(values: np.ndarray) -> str:
        return "{:.1f} ({:.1f} to {:.1f})".format(*(100 * end for end in interval(values)))

    def listed(values: np.ndarray, between: str = ", ") -> str:
        return between.join(f"{100 * value:.0f}" for value in values)

    rows = [
        ["Model", "Right label", "By seed", "Gain over shuffled", "`aoa` by seed", "Right answer"],
        ["---"] * 7,
    ]
    rows[0].append(" / ".join(f"`{label}`" for label in LABELS))
    for name, answers in results.items():
        gain = answers.accuracy - results[SHUFFLED].accuracy
        rows.append(
            [
                name,
                percent(answers.accuracy),
                listed(answers.accuracy.mean(axis=1)),
                "" if name == SHUFFLED else percent(gain),
                listed(answers.aoa.mean(axis=1)),
                f"{100 * answers.right_answer.mean():.0f}",
                listed(answers.shares.mean(axis=1), " / "),
            ]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def easy_cases(problems, top_k: int, seed: int = 0, limit: int | None = None) -> list[TrainingCase]:
    attempts = islice(INJECTORS["injected_easy"](problems, top_k, seed), limit)
    return [worded_case(first, top_k, WORDINGS, place) for place, first in enumerate(attempts)]


def main() -> int:
    top_k = DEFAULT_TOP_K["spider"]
    training, dev = (load_spider(split).problems for split in ("train", "dev"))
    # Another seed plants other faults, so the student can't learn a question's label by heart.
    taught, *more = (easy_cases(training, top_k, seed) for seed in range(3))
    experiment = Experiment(
        folder=Path("runs/grpo").absolute(),
        taught=taught,
        unseen=easy_cases(dev, top_k, limit=300),
        student_cases=[case for cases in (taught, *more) for case in cases],
        student_steps=800,
        grpo_steps=60,
    )
    start = experiment.start()
    results = {"The start (no GRPO)": start}
    for name, overrides in CONDITIONS.items():
        results[name] = experiment.after_grpo(name, overrides, SEEDS)
    print(table(results))
    return exit_status(targets(start, results[TRUE], results[SHUFFLED]))


if __name__ == "__main__":
    sys.exit(main())
