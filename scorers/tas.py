"""The verdict on one FinQA-TAS or Spider-TAS sample, and the metrics of a log."""

from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from rolecall.core.stats import Decisions
from rolecall.core.stats.verdicts import first_option
from rolecall.core.tas.attempts import ROLES, Label, Role
from rolecall.core.tas.cues import cue_accuracy
from rolecall.core.tas.problem import Doubt
from rolecall.core.tas.records import STORE_KEY, Inquiry
from rolecall.scorers.common import alpha_share_of, by_sample
from rolecall.scorers.metrics import Metrics, led_by, log_metrics, logged, no_answer, share
from rolecall.scorers.tas_estimates import Cases, diagnoses, estimates, unread

_LOGGED_WITHOUT_INTERVAL = (
    "accuracy_undoubted",
    "accuracy_answered",
    "first_correct_answered",
    "failed_action",
    "crossed_flip",
)
_NOT_LOGGED = ("accuracy_actor", "accuracy_reviewer", "r_aoa", "repair", "mended", "broken")

_LABELS: dict[Label, str] = {
    "FalseExt": "needed evidence was missing",
    "FalseInt": "the evidence sufficed and the answer was wrong",
    "True": "the evidence sufficed and the answer was right",
}
_DOUBTS: dict[Doubt, str] = {
    "right_without_evidence": "the answer was right although evidence was missing",
    "factor_of_100": "the answer or the gold may be off by a factor of 100",
    "spelling": "the program is right apart from its syntax",
    "empty_gold": "the gold query returns no rows",
    "tied_gold": "the gold query's LIMIT cuts through a tie",
    "numbers_as_text": "the gold query compares or sorts numbers as text",
    "evidence_sufficed": "all that the gold answer uses is in the evidence",
    "figure_not_shown": "the gold program uses a figure that is not in the evidence",
    "odd_gold": "the question asks for a share, and the gold program computes none",
    "mixed_units": "the gold program mixes units, such as millions and billions",
}


def summarise(cases: Cases) -> Metrics:
    """The metrics of a log."""
    figures = {name: figure for name, figure in estimates(cases).items() if name not in _NOT_LOGGED}
    metrics = logged(figures, figures.keys() - _LOGGED_WITHOUT_INTERVAL)
    cues = [(first.cues, str(first.label)) for first, *_ in cases if first.cues]
    if (by_cues := cue_accuracy(cues)) is not None:
        metrics["cue_accuracy"] = by_cues
    metrics |= first_option(Decisions.of(diagnoses(cases)))
    inquiries = [inquiry for case in cases for inquiry in case]
    metrics |= no_answer(unread(inquiries))
    metrics |= share("cut_off", [not inquiry.finished for inquiry in inquiries])
    metrics |= {"cases": len(cases)} if cases else {}
    return led_by(metrics, "accuracy", "first_correct")


@scorer(metrics=[log_metrics("tas", lambda scores: summarise(by_sample(scores, Inquiry)))])
def tas_scorer() -> Scorer:
    """Says whether the roles found the true cause, and what the action did. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        inquiry = Inquiry.model_validate(state.store.get(STORE_KEY, {}))
        inquiry.alpha_share = alpha_share_of(state)
        said = [f"{role}: {_listed(inquiry, role)}" for role in ROLES if inquiry.findings]
        return Score(
            value=inquiry.verdict(),
            answer=" | ".join([f"label: {inquiry.label}", *said]),
            explanation=_explanation(inquiry),
            metadata=inquiry.model_dump(),
        )

    return score


def _listed(inquiry: Inquiry, role: Role) -> str:
    said = [f.attribution or f"no answer ({f.cause})" for f in inquiry.findings if f.role == role]
    return ", ".join(said) or "nothing"


def _explanation(inquiry: Inquiry) -> str:
    sentences = []
    if inquiry.label:
        sentences.append(f"The label is {inquiry.label}: {_LABELS[inquiry.label]}.")
    if inquiry.doubt:
        sentences.append(f"This label is doubtful: {_DOUBTS[inquiry.doubt]}.")
    if inquiry.findings:
        actor, reviewer = (_listed(inquiry, role) for role in ROLES)
        sentences.append(f"The actor said {actor}; the reviewer said {reviewer}.")
    if inquiry.action:
        failed = inquiry.action == "failed"
        action = "The action failed" if failed else f"The actor chose to {inquiry.action}"
        change = "is now" if inquiry.mended or inquiry.broken else "stays"
        state = "right" if inquiry.final_correct else "wrong"
        sentences.append(f"{action}, and the answer {change} {state}.")
    if not inquiry.finished:
        sentences.append("A limit stopped this sample.")
    return " ".join(sentences)
