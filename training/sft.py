"""Stage 3: supervised fine-tuning on the trajectories, with the loss on the completion alone."""

from collections.abc import Sequence
from typing import Any

from datasets import Dataset
from trl import SFTTrainer

from rolecall.core.errors import InputError
from rolecall.training.cases import TrainingCase
from rolecall.training.configs import lora_config, sft_config
from rolecall.training.fitting import fit
from rolecall.training.run import Report, TrainingFolder
from rolecall.training.storage import read_rows
from rolecall.training.trajectories import examples_file
from rolecall.training.weights import count_tokens, load_for_training, load_tokenizer


def train_sft(
    run: TrainingFolder, processes: int, held_back: Sequence[TrainingCase] = ()
) -> Report:
    trainer, counts = sft_trainer(run, processes)
    return counts | fit(trainer, run, "sft", held_back)


def sft_trainer(run: TrainingFolder, processes: int) -> tuple[Any, Report]:
    recipe = run.recipe
    tokenizer = load_tokenizer(recipe)
    examples = read_rows(examples_file(run))
    lengths = [count_tokens(tokenizer, row["prompt"] + row["completion"]) for row in examples]
    kept = [row for row, n in zip(examples, lengths, strict=True) if n <= recipe.sft.max_tokens]
    if not kept:
        raise InputError(
            f"All {len(examples)} examples are longer than sft.max_tokens "
            f"({recipe.sft.max_tokens}). They have {min(lengths)} to {max(lengths)} tokens."
        )
    trainer = SFTTrainer(
        args=sft_config(recipe, run.folder("sft"), processes),
        model=load_for_training(run, ()),
        train_dataset=Dataset.from_list(kept).select_columns(["prompt", "completion"]),
        processing_class=tokenizer,
        peft_config=lora_config(recipe),
    )
    return trainer, {"examples": len(kept), "too_long": len(examples) - len(kept)}
