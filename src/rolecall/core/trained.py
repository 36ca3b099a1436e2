"""How a model under test was trained, if it came from `rolecall train`."""

from contextlib import suppress

from inspect_ai.model import Model
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from rolecall.core.errors import InputError
from rolecall.core.paths import user_path


def _setting(name: str, *path: str) -> AliasChoices:
    """A log stores the field under its name, and a training folder at this path of its recipe."""
    return AliasChoices(name, AliasPath("recipe", *path))


class Training(BaseModel):
    """The part of a recipe that tells ablations apart. Logs store it, so they need no folder."""

    base: str = Field(validation_alias=_setting("base", "model"))
    datasets: list[str] = Field(validation_alias=_setting("datasets", "cases", "datasets"))
    teacher: str = Field(validation_alias=_setting("teacher", "teacher", "model"))
    steps: int = Field(validation_alias=_setting("steps", "grpo", "steps"))
    rewards: dict[str, float] = Field(validation_alias=_setting("rewards", "grpo", "rewards"))
    shuffled: bool = Field(False, validation_alias=_setting("shuffled", "grpo", "shuffle_rewards"))

    @property
    def ablation(self) -> str:
        if not self.steps:
            return "SFT only"
        if self.shuffled:
            return "shuffled rewards"
        dropped = [name for name, weight in self.rewards.items() if not weight]
        return f"no {' or '.join(dropped)} reward" if dropped else "SFT and GRPO"


def training_of(model: Model) -> Training | None:
    """None unless the model is loaded from the folder `final` of a training run."""
    with suppress(InputError, OSError, ValidationError):
        folder = user_path("model", model.model_args.get("model_path") or model.name).resolve()
        if folder.name == "final":
            return Training.model_validate_json((folder.parent / "run.json").read_bytes())
    return None
