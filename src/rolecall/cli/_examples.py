"""The examples that end each command's help."""


def examples(*commands: str) -> str:
    # Click does not rewrap a paragraph that starts with \b.
    return "\n".join(
        ["\b", "Examples:" if commands[1:] else "Example:", *map("  {}".format, commands)]
    )
