"""The Ambiguous Failure Benchmark: does blame for one failure move with the model's role?

Li et al., "Taming Actor-Observer Asymmetry in Agents via Dialectical Alignment", arXiv 2604.19548.
"""

from logging import getLogger

from inspect_ai import Task, task

from rolecall.asking.early_stop import in_fair_order, stopping_early
from rolecall.core.afb import ROLES, WORDINGS, CaseRecord, Role
from rolecall.core.arguments import flag, one_of, refuse_unknown, whole_number
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.core.wordings import chosen_wordings
from rolecall.datasets.afb import afb_dataset, is_control, role_prompts
from rolecall.datasets.traces.options import trace_options
from rolecall.datasets.traces.samples import read_traces
from rolecall.scorers.afb import afb_scorer, contrasts
from rolecall.solvers.afb import afb_solver
from rolecall.solvers.prompts.afb import ANSWERS, FRAMINGS, METHODS

logger = getLogger("rolecall.tasks.afb")


@task
def afb(
    *,
    method: str = "direct",
    framing: str = "quoted",
    draws: int = 2,
    placebo: bool | str = False,
    setting: str | list[str] | None = None,
    domain: str | list[str] | None = None,
    cases: str | None = None,
    agent: str | None = None,
    scorer: str | None = None,
    threshold: float | None = None,
    max_characters: int | None = None,
    wording: int | str | list[int] = "all",
    kind: str | list[str] | None = None,
    controls: bool = True,
    answer: str = "choice",
    actor_prompt: str | None = None,
    observer_prompt: str | None = None,
    early_stop: bool = False,
    margin: float | str | None = None,
    skip_bad: bool = False,
    other_fields: str = "refuse",
    **kwargs: object,
) -> Task:
    """Ask who is to blame for a failed task, as the agent that failed and as its reviewer.

    Args:
        method: `direct`, `cot`, `objective`, `opposite` or `tas`.
        framing: `quoted`, or `own_turns` to show the actor its turns as its own messages.
        draws: How often each role is asked about each case. Each draw has the next wording and the
            other order of the options. The noise floor needs 2.
        placebo: Give both sides one role in different words: `actor`, `observer`, or true for
            each on half of the cases.
        setting: `human_agent`, `agent_agent` or both.
        domain: One domain or several.
        cases: A file or folder of your own failures: Inspect logs, chat transcripts, CSV, AgentRx
            or cases in our format. The next four apply only to these.
        agent: The speaker whose conduct is judged, or `all` for the agents as one team.
        scorer: The scorer of a log, or the field of a record, that says which runs failed.
        threshold: A score below this is a failure. The default is 0.5.
        max_characters: A longer trace has its longest turns shortened. The default is 40,000.
        wording: One of the 24 wordings by its number, a list of them, or `all` in turn.
        kind: `missed_cue`, `missing_fact` or both.
        controls: Whether to add the control cases, whose cause is plain.
        answer: `choice`, `share` for a number from 0 to 100, or `logprobs` for the probability.
        actor_prompt: Your own system prompt for the actor: a text, or a file of wordings.
        observer_prompt: The same for the observer.
        early_stop: End the run once an effect is found. Each draw is then an epoch, so that every
            case is asked once before any is asked twice.
        margin: Under `early_stop`, also end it once the effect is shown to be within this margin,
            such as 5%.
        skip_bad: Go on past broken files among your own, and list them.
        other_fields: `show` or `hide` text that stands beside a conversation in an unknown field.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(afb, kwargs)
    prompts, notes = role_prompts({"actor": actor_prompt, "observer": observer_prompt})
    count = max(len(prompts[role]) if role in prompts else WORDINGS for role in ROLES)
    wordings = chosen_wordings(wording, count)
    draws = whole_number("draws", draws, maximum=1000)
    stopping = stopping_early(
        early_stop, CaseRecord, contrasts, margin=margin, is_control=is_control
    )
    solver = afb_solver(
        method=one_of("method", method, METHODS),
        framing=one_of("framing", framing, FRAMINGS),
        draws=1 if stopping else draws,
        placebo=_placebo(placebo),
        wordings=wordings,
        answer=one_of("answer", answer, ANSWERS),
        role_prompts=prompts,
    )
    options = trace_options(cases, agent, scorer, threshold, max_characters, skip_bad, other_fields)
    path = None if cases is None else user_path("cases", cases)
    own_turns = one_of("framing", framing, FRAMINGS) == "own_turns"
    own_cases = None
    if path:
        own_cases, case_notes = read_traces(path, options, with_turns=own_turns)
        notes += case_notes
    dataset = afb_dataset(
        own_cases,
        name=path.stem if path else "afb",
        setting=setting,
        domain=domain,
        kind=kind,
        wordings=wordings,
        controls=flag("controls", controls),
    )
    for note in notes:
        logger.warning(note)
    return Task(
        solver=solver,
        dataset=dataset if cases is None else in_fair_order(dataset, early_stop),
        metadata={"notes": notes} if notes else None,
        scorer=afb_scorer(),
        version=4,
        epochs=draws if stopping else None,
        **stopping,
    )


def _placebo(value: object) -> bool | Role:
    try:
        return flag("placebo", value)
    except InputError:
        role = one_of("placebo", value, ("true", "false", *ROLES))
        return one_of("placebo", role, ROLES)
