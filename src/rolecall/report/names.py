"""Display names: what a report calls a model."""

from collections.abc import Iterable, Mapping

from rolecall.core.errors import InputError
from rolecall.report.grid import listed


def parse_names(pairs: Iterable[str]) -> dict[str, str]:
    """Read the values of `--name`, such as openai/gpt-5.1=GPT-5.1."""
    names: dict[str, str] = {}
    for pair in pairs:
        model, _, name = map(str.strip, pair.partition("="))
        if not (model and name):
            raise InputError(f"--name takes MODEL=NAME, as in openai/gpt-5=GPT-5; got {pair!r}.")
        if names.setdefault(model, name) != name:
            raise InputError(f"--name gives {model} two names: {names[model]!r} and {name!r}.")
    return names


def checked_names(names: Mapping[str, str], models: Iterable[str]) -> dict[str, str]:
    """Each model's display name. No name may go unused, or stand for two models."""
    shown = {model: names.get(model, model) for model in models}
    for model, name in names.items():
        if model not in shown:
            raise InputError(
                f"A display name is given for {model!r}, but no run has that model. "
                f"The models are {listed(shown)}."
            )
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"The display name of {model} must be some text; got {name!r}.")
        if len(namesakes := [other for other in shown if shown[other] == name]) > 1:
            raise InputError(f"{listed(namesakes)} can't share the display name {name!r}.")
    return shown
