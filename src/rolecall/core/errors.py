"""The one error for bad input."""

import click


class InputError(click.ClickException, ValueError):
    """A wrong argument, file or record.

    As a click exception, Inspect's command line prints it as one message with no traceback.
    """
