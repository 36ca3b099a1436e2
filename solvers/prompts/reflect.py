"""What `rolecall/reflect` says to a model. The roles and TAS are the studies' own."""

from collections.abc import Sequence

from rolecall.asking.ask import Question
from rolecall.core.afb import Role
from rolecall.core.quoting import quoted
from rolecall.core.reflection import ACTIONS, FAULTS, Method, View
from rolecall.core.replies import Choice, Reply
from rolecall.solvers.prompts import paragraphs, read_prompts
from rolecall.solvers.prompts import tas as tas_prompts
from rolecall.solvers.prompts.afb import FORM_AFTER_REASONING, FORM_AT_ONCE, REASON

MAX_REASON_CHARACTERS = 1000

# A model trained as ReTAS answers in the words of FinQA-TAS and Spider-TAS.
ATTRIBUTION = Choice(
    "attribution", FAULTS, {"FalseInt": "internal", "FalseExt": "external", "True": "none"}
)
ACTION = Choice("action", ACTIONS, {"search": "revise"})

ROLE_PROMPTS: dict[Role, str] = {
    "actor": tas_prompts.ROLE_PROMPTS["actor"],
    "observer": tas_prompts.ROLE_PROMPTS["reviewer"],
}
_PROMPTS: dict[str, str] = read_prompts("reflect")


def reflection_question(
    attempt: str, role: Role, method: Method, other: View | None = None
) -> Question[View]:
    def read(reply: Reply) -> View:
        attribution, action = ATTRIBUTION.read(reply), ACTION.read_beside(ATTRIBUTION, reply)
        reason = (REASON.optional(ATTRIBUTION, reply) or "")[:MAX_REASON_CHARACTERS]
        fields = {"role": role, "attribution": attribution, "action": action, "reason": reason}
        return View.model_validate(fields)

    prompt = paragraphs(
        attempt,
        "" if other is None else f"{tas_prompts.OTHER_VIEW}\n{_view_text(other)}",
        _PROMPTS["question"],
        tas_prompts.INSTRUCTIONS["tas"] if method == "tas" else "",
    )
    form = FORM_AFTER_REASONING if method == "tas" else FORM_AT_ONCE
    return Question(
        system=ROLE_PROMPTS[role],
        prompt=prompt,
        form=form.format(keys=_PROMPTS["keys"]),
        read=read,
        second_form=FORM_AT_ONCE.format(keys=_PROMPTS["keys"]),
    )


def revision_note(attempt: str, views: Sequence[View]) -> str:
    names = {"actor": "You", "observer": "A reviewer"}
    lines = (f"{names[view.role]} said: {_view_text(view)}" for view in views if view.attribution)
    return _PROMPTS["revision"].format(attempt=attempt, views="\n".join(lines))


def _view_text(view: View) -> str:
    if view.attribution is None:
        return tas_prompts.NO_VIEW
    reason = f" Reason: {quoted(view.reason, MAX_REASON_CHARACTERS)}" if view.reason else ""
    return f"Fault: {view.attribution}.{reason}"
