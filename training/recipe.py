"""Recipes: every setting that decides what a run produces, checked before anything loads."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from rolecall.core.arguments import instead_of, some_of
from rolecall.core.errors import InputError
from rolecall.core.tas.problem import Benchmark
from rolecall.core.tas.variants import WORDINGS

OFFLINE = "offline"

Style = Literal["checks", "brief", "role_bound"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, data: Any) -> Any:
        known = list(cls.model_fields)
        for name in data if isinstance(data, dict) else ():
            if name not in known:
                raise ValueError(f"there is no setting {name!r}. {instead_of(name, known)}")
        return data

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_flag_for_number(cls, value: Any, info: ValidationInfo) -> Any:
        # YAML reads `no` as False, which would pass for 0.
        wanted = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and wanted is not bool:
            raise ValueError("this setting is not true or false")
        return value


class CaseSettings(_Section):
    datasets: tuple[Benchmark, ...] = ("finqa", "spider")
    per_label: int | None = Field(default=None, ge=1)
    """The most cases of each label from each dataset. None takes all that stay balanced."""
    top_k: int | None = Field(default=None, ge=1)
    """None takes each task's default."""
    attempts: Literal["injected", "injected_easy"] = "injected_easy"
    wordings: int = Field(default=1, ge=1, le=WORDINGS)
    """How many of the tasks' wordings are taught. With more than one, the order varies too."""
    held_back: int = Field(default=0, ge=0)
    """Further cases of each label from each dataset, on which the best checkpoint is chosen."""

    @field_validator("datasets", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> list[str]:
        return sorted(some_of("datasets", value, ("finqa", "spider")))


class Teacher(_Section):
    model: str = OFFLINE
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0)
    style: Style = "checks"
    """How much the offline teacher writes in a synthesis. `role_bound` teaches the bias instead."""

    @field_validator("model", "style", mode="before")
    @classmethod
    def _any_letter_case(cls, value: object) -> object:
        return value.casefold() if isinstance(value, str) and "/" not in value else value

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, model: str) -> str:
        if not re.fullmatch(rf"{OFFLINE}|[^/\s]+/\S.*", model):
            raise ValueError(f"it must be {OFFLINE} or an Inspect model such as openai/gpt-5.1")
        return model


class Lora(_Section):
    rank: int = Field(default=16, ge=1)
    alpha: int = Field(default=32, ge=1)


class _Optimisation(_Section):
    learning_rate: float = Field(gt=0, lt=1)
    batch_size: int = Field(ge=1)
    """Sequences per optimiser step, over all processes."""
    micro_batch_size: int | None = Field(default=None, ge=1)
    """Sequences that one process holds at once. None takes as many as suit its memory."""
    save_steps: int = Field(default=50, ge=1)
    validate_steps: int = Field(default=50, ge=1)

    @model_validator(mode="after")
    def _whole_micro_batches(self) -> Self:
        if self.batch_size % (self.micro_batch_size or 1):
            raise ValueError("batch_size must be a multiple of micro_batch_size")
        return self


class Sft(_Optimisation):
    epochs: float = Field(default=1, gt=0)
    max_tokens: int = Field(default=4096, ge=1)
    """Of prompt and completion together. A longer example is dropped."""


class Rewards(_Section):
    format: float = Field(default=1, ge=0)
    attribution: float = Field(default=2, ge=0)
    answer: float = Field(default=4, ge=0)

    @model_validator(mode="after")
    def _some_reward(self) -> Self:
        if not (self.format or self.attribution or self.answer):
            raise ValueError("every weight is 0. To leave GRPO out, set grpo.steps=0")
        return self


class Grpo(_Optimisation):
    steps: int = Field(ge=0)
    group_size: int = Field(default=8, ge=2)
    max_prompt_tokens: int = Field(default=3072, ge=1)
    max_completion_tokens: int = Field(default=1024, ge=1)
    min_completion_tokens: int = Field(default=0, ge=0)
    """A rehearsal sets it to the maximum, to meet the greatest need of memory."""
    temperature: float = Field(default=1, gt=0)
    kl_weight: float = Field(default=0, ge=0)
    rewards: Rewards = Rewards()
    shuffle_rewards: bool = False
    """A control: each completion gets the rewards of another in its batch."""
    vllm_gib: float = Field(default=0, ge=0)
    """The memory on each card in which vLLM generates. With 0, transformers does."""

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.batch_size % self.group_size:
            raise ValueError("batch_size must be a multiple of group_size")
        if self.min_completion_tokens > self.max_completion_tokens:
            raise ValueError("min_completion_tokens must not exceed max_completion_tokens")
        return self


class Recipe(_Section):
    model: str = Field(min_length=1)
    """A Hugging Face name, or a folder."""
    gpus: int = Field(default=0, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**31)
    lora: Lora | None = None
    """None trains every weight."""
    shard: bool = False
    """Whether the processes divide the weights, gradients and Adam's state among them."""
    cases: CaseSettings = CaseSettings()
    teacher: Teacher = Teacher()
    sft: Sft
    grpo: Grpo

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.shard and self.lora:
            raise ValueError("shard is for training every weight. Set shard=false, or lora=null")
        if self.grpo.vllm_gib and not self.gpus:
            raise ValueError("vLLM needs a GPU. Set grpo.vllm_gib=0")
        if self.teacher.style == "role_bound" and self.teacher.model != OFFLINE:
            raise ValueError("teacher.style=role_bound needs teacher.model=offline")
        return self

    def check_processes(self, processes: int) -> None:
        """Batch sizes are totals, so that more processes run the same experiment."""
        sections = {"sft": self.sft, **({"grpo": self.grpo} if self.grpo.steps else {})}
        for name, section in sections.items():
            if section.batch_size % (unit := (section.micro_batch_size or 1) * processes):
                raise InputError(
                    f"{name}.batch_size ({section.batch_size}) can't be shared among {processes} "
                    f"processes in equal micro-batches. Make it a multiple of {unit}."
                )

    def settings(self) -> dict[str, Any]:
        """Each setting under its dotted name."""
        return _flatten(self.model_dump(mode="json"))

    def changes_from(self, before: "Recipe") -> dict[str, str]:
        """The settings that differ. Micro-batches change a run's memory, and not what it learns."""
        old, new = before.settings(), self.settings()
        return {
            name: f"was {old.get(name)}, is now {new.get(name)}"
            for name in old | new
            if old.get(name) != new.get(name) and not name.endswith(".micro_batch_size")
        }


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        dotted = prefix + name
        flat |= _flatten(value, f"{dotted}.") if isinstance(value, dict) else {dotted: value}
    return flat
