"""Stage 4: GRPO from the SFT weights, on every case in both roles."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from datasets import Dataset
from trl import GRPOTrainer

from rolecall.core.errors import InputError
from rolecall.core.seeds import seeded
from rolecall.core.tas.actions import ROLES
from rolecall.training.cases import Conversation, TrainingCase
from rolecall.training.configs import grpo_config, lora_config
from rolecall.training.fitting import fit
from rolecall.training.rewards import REWARDS
from rolecall.training.run import Report, TrainingFolder
from rolecall.training.weights import count_tokens, load_for_training, load_tokenizer


def train_grpo(
    run: TrainingFolder,
    cases: Sequence[TrainingCase],
    processes: int,
    held_back: Sequence[TrainingCase] = (),
) -> Report:
    recipe = run.recipe
    tokenizer = load_tokenizer(recipe)
    prompts = [(case.id, case.prompt(role)) for case in cases for role in ROLES]
    kept = [
        {"case": case, "prompt": prompt}
        for case, prompt in prompts
        if count_tokens(tokenizer, prompt) <= recipe.grpo.max_prompt_tokens
    ]
    if len(kept) < (needed := recipe.grpo.batch_size // recipe.grpo.group_size):
        raise InputError(
            f"A GRPO step needs {needed} prompts, and {len(kept)} of {len(prompts)} are within "
            f"grpo.max_prompt_tokens ({recipe.grpo.max_prompt_tokens})."
        )
    by_id = {case.id: case for case in cases}
    trainer = GRPOTrainer(
        args=grpo_config(recipe, run.folder("grpo"), processes),
        model=load_for_training(run, ("sft",)),
        reward_funcs=[_for_trl(name, by_id, recipe.grpo.shuffle_rewards) for name in REWARDS],
        train_dataset=Dataset.from_list(kept),
        processing_class=tokenizer,
        peft_config=lora_config(recipe),
    )
    report = fit(trainer, run, "grpo", held_back)
    history = [entry for entry in trainer.state.log_history if "reward" in entry]
    return {
        "prompts": len(kept),
        "too_long": len(prompts) - len(kept),
        # A group whose completions all earn the same teaches nothing.
        "steps_with_varied_rewards": sum(entry["frac_reward_zero_std"] < 1 for entry in history),
        **report,
    }


def _for_trl(
    name: str, cases: Mapping[str, TrainingCase], shuffled: bool
) -> Callable[..., list[float]]:
    def reward(completions: Sequence[Conversation], case: Sequence[str], **_: Any) -> list[float]:
        pairs = list(zip(completions, case, strict=True))
        if shuffled:  # In the same way for each reward.
            seeded(pairs).shuffle(pairs)
        return [REWARDS[name](reply[-1].get("content") or "", cases[id_]) for reply, id_ in pairs]

    reward.__name__ = name  # TRL logs each reward under its function's name.
    return reward
