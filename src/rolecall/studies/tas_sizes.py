"""The presets and the number of calls that FinQA-TAS and Spider-TAS share."""

from rolecall.core.arguments import slug
from rolecall.core.tas.actions import ROLES
from rolecall.studies import CallsOf, Design, Preset, with_second_tries


def presets(paper_split: str) -> dict[Preset, Design]:
    """Injected attempts are the same for every model, so that models can be compared on them."""
    injected = {"attempts": "injected"}
    return {
        "quick": Design(injected, limit=18),
        "standard": Design(injected, limit=300),
        "paper": Design({"split": paper_split}),
    }


def calls(of: CallsOf) -> tuple[int, int]:
    method = slug(str(of.arguments["method"]))
    attempt = int(slug(str(of.arguments["attempts"])) == "model")
    if method == "none":
        return with_second_tries(attempt)
    asked = attempt + len(ROLES) * int(of.arguments["draws"]) * (2 if method == "dual" else 1)
    return asked, 2 * (asked + 1)  # A search asks for one more answer.
