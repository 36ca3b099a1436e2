"""The one error for bad input, and the plain text of errors from Inspect."""

import re

import click

from rolecall.core.redaction import redact


class InputError(click.ClickException, ValueError):
    """A wrong argument, file or record.

    As a click exception, Inspect's command line prints it as one message with no traceback.
    """


def in_its_words(error: object) -> str:
    """An error without credentials, Inspect's markup, or the request that Inspect puts first."""
    text = re.sub(r"\[/?(?:bold|blue|red)[a-z ]*\]", "", str(error))
    if "Request:" in text[:60]:
        text = re.split(r"\}(?:\n\n|\\n\\n)", text)[-1]
    return redact(text.strip().removeprefix("ERROR: ")).text[:1000]
