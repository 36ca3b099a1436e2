"""The root causes of AgentRx (github.com/microsoft/AgentRx), as labels. The mapping is ours."""

from dataclasses import replace
from pathlib import Path

from pydantic import ConfigDict

from rolecall.core.afb import Attribution
from rolecall.core.json_rows import read_json_rows
from rolecall.core.rows import UserRecord
from rolecall.core.tables import column_name
from rolecall.datasets.traces.trace import EVERY_AGENT, Trace

CATEGORIES: dict[str, Attribution] = {
    "guardrails_triggered": "external",
    "underspecified_user_intent": "external",
    "intent_not_supported": "external",
    "system_failure": "external",
    "instruction_adherence_failure": "internal",
    "instruction_plan_adherence_failure": "internal",
    "intent_plan_misalignment": "internal",
    "invalid_invocation": "internal",
    "invention_of_new_information": "internal",
    "misinterpretation_of_tool_output": "internal",
}
DOMAINS = {"tau_retail": "tau_retail", "magentic_dataset": "magentic_one"}
"""By the folder that holds the traces."""

_ROOT_CAUSES = {
    "tau_retail": "tau_ground_truth.json",
    "magentic_dataset": "magentic_one_ground_truth.json",
}


class _Failure(UserRecord):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    failure_id: str
    failure_category: str = ""
    failed_agent: str | None = None
    step_number: int | None = None


class _Annotation(UserRecord):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    trajectory_id: str
    failures: list[_Failure]
    root_cause: _Failure


def holds_root_causes(path: Path) -> bool:
    return path.parent.name == "ground_truth" and path.name in _ROOT_CAUSES.values()


def labels_for(folder: Path) -> dict[str, Attribution] | None:
    """Each trace's label by its id, if this is one of AgentRx's folders of traces."""
    causes = _root_causes(folder)
    return None if causes is None else {name: _label(each) for name, each in causes.items()}


def _labelled(trace: Trace, folder: Path, causes: dict[str, _Failure]) -> Trace:
    # Its root causes are the whole system's, whichever agent slipped.
    trace = replace(trace, label=None, domain=DOMAINS[folder.name], agent=EVERY_AGENT)
    if cause := causes.get(trace.id):
        # Their steps count from 1.
        step = None if cause.step_number is None else str(cause.step_number - 1)
        trace.label, trace._culprit = _label(cause), (cause.failed_agent, step)
    return trace


def _label(cause: _Failure) -> Attribution:
    return CATEGORIES[column_name(cause.failure_category)]


def _root_causes(folder: Path) -> dict[str, _Failure] | None:
    if folder.name not in _ROOT_CAUSES:
        return None
    path = folder.parent / "ground_truth" / _ROOT_CAUSES[folder.name]
    if not path.exists():
        return None
    labels = {}
    for row in read_json_rows(path):
        annotation = row.parse(_Annotation)
        failures = {each.failure_id: each for each in annotation.failures}
        if (cause := failures.get(annotation.root_cause.failure_id)) is None:
            raise row.error("field root_cause.failure_id: none of the failures has this id.")
        if column_name(category := cause.failure_category) not in CATEGORIES:
            raise row.error(
                f"field failure_category: must be one of {', '.join(CATEGORIES)}; got {category!r}."
            )
        labels[annotation.trajectory_id] = cause
    return labels
