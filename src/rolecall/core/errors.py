"""The one error for bad input."""

import re
from importlib.metadata import requires, version

import click


class InputError(click.ClickException, ValueError):
    """A wrong argument, file or record.

    As a click exception, Inspect's command line prints it as one message with no traceback.
    """


def changed(what: str, way_round: str = "") -> InputError:
    tested = next(each for each in requires("rolecall") or [] if each.startswith("inspect-ai"))
    install = f"nstall the tested version: pip install '{tested}'."
    advice = f"{way_round}, or i{install}" if way_round else f"I{install}"
    return InputError(f"rolecall can't find {what}, with Inspect {version('inspect-ai')}. {advice}")


def in_its_words(error: object) -> str:
    """An error without Inspect's markup, or the request that it puts before a provider's words."""
    text = re.sub(r"\[/?(?:bold|blue|red)[a-z ]*\]", "", str(error))
    if "Request:" in text[:60]:
        text = re.split(r"\}(?:\n\n|\\n\\n)", text)[-1]
    return text.strip().removeprefix("ERROR: ")[:1000]
