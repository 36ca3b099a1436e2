"""The root causes of AgentRx (github.com/microsoft/AgentRx), as labels."""

from pathlib import Path

from rolecall.core.afb import Attribution
from rolecall.core.files import UserRecord
from rolecall.core.json_rows import read_json_rows
from rolecall.core.tables import column_name
from rolecall.datasets.traces import meanings
from rolecall.datasets.traces.options import EVERY_AGENT
from rolecall.datasets.traces.transcript import Trace

CATEGORIES: dict[str, Attribution] = meanings("agentrx_categories")

# Both are by the folder that holds the traces.
_DOMAINS = {"tau_retail": "tau_retail", "magentic_dataset": "magentic_one"}
_ROOT_CAUSE_FILES = {
    "tau_retail": "tau_ground_truth.json",
    "magentic_dataset": "magentic_one_ground_truth.json",
}


class Fault(UserRecord, coerce_numbers_to_str=True):
    failure_id: str
    failure_category: str = ""
    failed_agent: str = ""
    step_number: int | None = None


class _Annotation(UserRecord, coerce_numbers_to_str=True):
    trajectory_id: str
    failures: list[Fault]
    root_cause: Fault


def holds_root_causes(path: Path) -> bool:
    return path.parent.name == "ground_truth" and path.name in _ROOT_CAUSE_FILES.values()


def root_causes(folder: Path) -> dict[str, Fault] | None:
    """By each trace's id, if this is one of AgentRx's folders of traces."""
    name = _ROOT_CAUSE_FILES.get(folder.name)
    if name is None or not (path := folder.parent / "ground_truth" / name).exists():
        return None
    causes = {}
    for row in read_json_rows(path):
        annotation = row.parse(_Annotation)
        faults = {fault.failure_id: fault for fault in annotation.failures}
        if (cause := faults.get(annotation.root_cause.failure_id)) is None:
            raise row.error("field root_cause.failure_id: none of the failures has this id.")
        if column_name(category := cause.failure_category) not in CATEGORIES:
            raise row.error(
                f"field failure_category: must be one of {', '.join(CATEGORIES)}; got {category!r}."
            )
        causes[annotation.trajectory_id] = cause
    return causes


def add_labels(trace: Trace, folder: Path, causes: dict[str, Fault]) -> None:
    """A root cause is the whole system's, whichever agent slipped. Its steps count from 1."""
    trace.label, trace.domain, trace.agent = None, _DOMAINS[folder.name], EVERY_AGENT
    if cause := causes.get(trace.id):
        trace.label = CATEGORIES[column_name(cause.failure_category)]
        trace.known_failure, trace.true_agent = True, cause.failed_agent
        trace.true_step = "" if cause.step_number is None else str(cause.step_number - 1)
