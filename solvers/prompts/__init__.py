"""Every word that a model is sent. A study has a module, and its text in a TOML file."""

from typing import Any

from rolecall.core.files import toml_beside

TAGS = ("thesis", "antithesis", "synthesis")


def read_prompts(name: str) -> dict[str, Any]:
    return toml_beside(__file__, name)


def read_wordings(name: str) -> list[dict[str, Any]]:
    return list(read_prompts(name)["wording"])


def paragraphs(*parts: str) -> str:
    """The parts that are not empty, with a blank line between each two."""
    return "\n\n".join(filter(None, parts))


def dialectic(synthesis: str) -> str:
    """The instructions, given what the synthesis is to settle. They are the same for each role."""
    return (
        "Before you answer, reason in three parts, each between its own tags.\n"
        "<thesis>How it looks at first from your own role.</thesis>\n"
        "<antithesis>The strongest case from the other role: the one who judges the work if you "
        "did it, or the one who did it if you are judging.</antithesis>\n"
        f"<synthesis>Leave both roles aside. {synthesis}</synthesis>"
    )
