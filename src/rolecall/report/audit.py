"""The report of an audit: a row for each failure, and the groups that they fall into."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from inspect_ai.log import EvalSample

from rolecall.core.audit import Account, Audit
from rolecall.core.outputs import write_output
from rolecall.datasets.traces.render import ShownTurn, turns_in
from rolecall.report import old_logs
from rolecall.report.formats.output import checked_suffix, write_rows
from rolecall.report.formats.page import template_environment
from rolecall.report.formats.terminal import print_grid
from rolecall.report.grid import Grid, written
from rolecall.report.logs import TaskLog, read_log
from rolecall.scorers.audit import summarise
from rolecall.studies.audit import AUDIT
from rolecall.studies.display import TidyRow

SUFFIXES = (".html", ".csv", ".json")

_STEPS_AROUND = 2
_GROUPS = ("cause", "agent", "tool")


@dataclass(frozen=True)
class Failure:
    row: TidyRow
    audit: Audit
    around: list[ShownTurn]
    """The steps near the decisive one."""


@dataclass(frozen=True)
class Audited:
    """The failures in one log."""

    model: str
    failures: list[Failure]
    metrics: dict[str, float]
    warnings: list[str]
    notes: list[str]

    @property
    def groups(self) -> dict[str, list[tuple[str, int]]]:
        """For each way of grouping, the groups and their sizes, largest first."""
        groups = {}
        for key in _GROUPS:
            if counts := Counter(failure.row[key] for failure in self.failures if failure.row[key]):
                groups[key] = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        return groups

    @property
    def summary(self) -> list[str]:
        text = {name: written(value, "share") for name, value in self.metrics.items()}
        shares = {
            "agreement": "of the investigators agree with the verdict's agent",
            "contested": "of the verdicts that were put to both roles are contested",
            "flagged": "of all verdicts are flagged, for a quote, step or speaker that doesn't fit",
            "no_answer": "of the replies could not be read",
        }
        return [f"{text[name]} {what}." for name, what in shares.items() if name in text] + [
            f"The {key} matches its label in {text[name]} ({text[f'{name}_low']} to "
            f"{text[f'{name}_high']}). The best constant answer would in {text[f'{key}_majority']}."
            for key, name in (("agent", "agent_accuracy"), ("step", "step_accuracy"))
            if name in text
        ]


def read_audit(location: str) -> Audited:
    stored = read_log(location)
    old_logs.upgrade(stored)
    log, cases, failures = TaskLog(stored), dict[str, list[Audit]](), []
    about = {"model": log.model, "simulated": log.simulated, "log": log.location}
    for sample in stored.samples or []:
        if score := (sample.scores or {}).get(AUDIT.scorer):
            audit = Audit.model_validate(score.metadata)
            cases.setdefault(str(sample.id), []).append(audit)
            verdict = audit.verdict or Account(wording=0)
            row = _row(sample, audit, verdict, str(score.value)) | about
            failures.append(Failure(row, audit, _around(sample, verdict.step)))
    sizes = Counter(failure.row["cause"] for failure in failures)
    failures.sort(
        key=lambda f: (-sizes[f.row["cause"]], *(str(f.row[k]) for k in ("cause", "agent", "id")))
    )
    warnings = ["simulated: these verdicts are chosen by chance"] if log.simulated else []
    if len(failures) < log.planned:
        warnings.append(f"partial: {len(failures)} of {log.planned} audited")
    notes = (stored.eval.metadata or {}).get("notes", [])
    return Audited(log.model, failures, summarise(list(cases.values())), warnings, notes)


def show_and_write(logs: Sequence[str], output: Path) -> None:
    """Write the report of audits' logs, and print each one's largest groups."""
    audits = list(map(read_audit, logs))
    if checked_suffix(output, SUFFIXES) == ".html":
        page = template_environment().get_template("audit.html")
        write_output(output, page.render(audits=audits))
    else:
        write_rows(output, [failure.row for audit in audits for failure in audit.failures])
    for audit in audits:
        print_grid(_groups_grid(audit))
    print(f"Wrote {output}")


def _groups_grid(audit: Audited) -> Grid:
    """The five largest groups of each kind."""
    groups = audit.groups
    rows = [[key, name, f"{count:,}"] for key in groups for name, count in groups[key][:5]]
    title = "; ".join([f"{len(audit.failures):,} runs audited by {audit.model}", *audit.warnings])
    return Grid(title, " ".join(audit.summary), ("By", "Group", "Runs"), rows, (False, False, True))


def _row(sample: EvalSample, audit: Audit, verdict: Account, cause: str) -> TidyRow:
    return {
        "id": str(sample.id),
        "source": sample.metadata["source"],
        **{key: getattr(verdict, key) for key in ("agent", "step", "quote")},
        "cause": cause,
        "agreement": audit.agreement("agent"),
        "contested": audit.contested,
        "reason": verdict.reason,
        "tool": verdict.tool,
        "flags": ", ".join(verdict.flags),
        "step_agreement": audit.agreement("agent", "step"),
        "seat": audit.seat,
        "seat_verdict": audit.hearing.verdict() if audit.hearing else None,
        "true_agent": audit.true_agent,
        "true_step": audit.true_step,
        "cut_characters": sample.metadata.get("cut_characters") or 0,
        "epoch": sample.epoch,
    }


def _around(sample: EvalSample, decisive: int | None) -> list[ShownTurn]:
    """The steps near the decisive one, or the last steps if there is none."""
    turns = turns_in(str(sample.input), sample.metadata["outline"])
    steps = list(dict.fromkeys(turn.step for turn in turns if turn.step is not None))
    place = steps.index(decisive) if decisive in steps else len(steps) - 1
    near = steps[max(0, place - _STEPS_AROUND) : place + _STEPS_AROUND + 1]
    return [turn for turn in turns if turn.step in near]
