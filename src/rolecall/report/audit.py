"""The report of an audit: the recurring failure modes, and a row for each failure."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from inspect_ai.log import EvalSample

from rolecall.core.audit import Account, Audit
from rolecall.core.outputs import write_output
from rolecall.core.redaction import redact, redact_data
from rolecall.datasets.traces.parts import task_of
from rolecall.datasets.traces.render import ShownTurn, turns_in
from rolecall.report import old_logs
from rolecall.report.formats.output import checked_suffix, write_rows
from rolecall.report.formats.page import template_environment
from rolecall.report.formats.terminal import print_grid
from rolecall.report.grid import Grid, written
from rolecall.report.logs import read_log
from rolecall.report.runs import TaskLog
from rolecall.scorers.audit import summarise
from rolecall.solvers.audit import steps_by_agent
from rolecall.solvers.prompts.audit import CAUSES, MODES
from rolecall.studies.audit import AUDIT
from rolecall.studies.display import TidyRow

SUFFIXES = (".html", ".csv", ".json")

_STEPS_AROUND = 2
_GROUPS = ("cause", "agent", "tool")
_RUNS_TO_NAME_A_TOOL = 3
_RUNS_TO_SHOW_A_TEMPLATE = 3
_BASELINE_RULES = {"agent": "naming the agent that speaks most", "step": "always naming one step"}
_SHARES = {
    "agreement": "of the judge's answers name the same agent as the final verdict",
    "contested": "of the verdicts are contested: the model disagrees as agent and as reviewer",
    "flagged": "of the verdicts are flagged: their quote, step or agent does not match the trace",
    "no_answer": "of the judge's replies could not be parsed",
}
_NO_FAILURE_FOUND = {
    "none": "The judge found no failure",
    "no_answer": "No verdict: the judge's replies could not be parsed",
    "cut_off": "No verdict: a limit stopped the audit",
}


@dataclass(frozen=True)
class Failure:
    row: TidyRow
    audit: Audit
    around: list[ShownTurn]
    """The steps near the decisive one."""


@dataclass(frozen=True)
class Mode:
    """Failures of one kind."""

    name: str
    failures: list[Failure]

    @cached_property
    def example(self) -> Failure:
        """The most typical one, by the words of its reason and fix, that has a sound quote."""
        texts = (f"{each.row['reason']} {each.row['fix']}".casefold() for each in self.failures)
        words = [set(re.findall(r"\w{5,}", text)) for text in texts]
        counts = Counter(word for own in words for word in own)

        def merit(place: int) -> tuple[bool, bool, float]:
            row, own = self.failures[place].row, words[place]
            return not row["flags"], bool(row["fix"]), sum(counts[w] for w in own) / (len(own) + 1)

        return self.failures[max(range(len(words)), key=merit)]

    @property
    def agents(self) -> str:
        counts = Counter(each.row["agent"] for each in self.failures if each.row["agent"])
        named = [f"{agent} ({count})" for agent, count in counts.most_common(3)]
        return ", ".join(named) + (" and others" if len(counts) > len(named) else "")


def _modes(failures: Sequence[Failure]) -> list[Mode]:
    """Largest first. A mode that recurs with one tool is a mode of its own."""
    with_tool = Counter((each.row["mode"], each.row["tool"]) for each in failures)
    by_name: dict[str, list[Failure]] = {}
    for failure in failures:
        mode, tool, cause = (failure.row[key] for key in ("mode", "tool", "cause"))
        name = _NO_FAILURE_FOUND.get(cause) or MODES.get(mode, CAUSES[cause]).capitalize()
        if tool and with_tool[mode, tool] >= _RUNS_TO_NAME_A_TOOL:
            name += f", with {tool}"
        by_name.setdefault(name, []).append(failure)
    last = _NO_FAILURE_FOUND.values()
    names = sorted(by_name, key=lambda name: (name in last, -len(by_name[name]), name))
    return [Mode(name, by_name[name]) for name in names]


@dataclass(frozen=True)
class Audited:
    """The failures in one log."""

    model: str
    modes: list[Mode]
    metrics: dict[str, float]
    warnings: list[str]
    notes: list[str]

    @property
    def failures(self) -> list[Failure]:
        return [failure for mode in self.modes for failure in mode.failures]

    @property
    def groups(self) -> dict[str, list[tuple[str, int]]]:
        """For each way of grouping, the groups and their sizes, largest first."""
        rows = [failure.row for failure in self.failures]
        counts = {key: Counter(sorted(row[key] for row in rows if row[key])) for key in _GROUPS}
        return {key: sizes.most_common() for key, sizes in counts.items() if sizes}

    @property
    def summary(self) -> list[str]:
        text = {name: written(value, "share") for name, value in self.metrics.items()}
        accuracies = [
            f"The judge named the labelled {key} in {text[name]} of runs (95% CI "
            f"{text[f'{name}_low']} to {text[f'{name}_high']}). Baseline: the best rule that "
            f"ignores the text, such as {rule}, is right in {text[f'{key}_baseline']}."
            for key, rule in _BASELINE_RULES.items()
            if (name := f"{key}_accuracy") in text
        ]
        return accuracies + [
            f"{text[name]} {what}." for name, what in _SHARES.items() if name in text
        ]


def read_audit(location: str) -> Audited:
    stored = read_log(location)
    old_logs.upgrade(stored)
    log, cases, failures = TaskLog(stored), dict[str, list[Audit]](), []
    about = {"model": log.model, "simulated": log.simulated, "log": log.location}
    for sample in stored.samples or []:
        if score := (sample.scores or {}).get(AUDIT.scorer):
            # Logs of earlier releases may hold credentials.
            audit = Audit.model_validate(redact_data(score.metadata))
            turns = turns_in(str(sample.input), sample.metadata["outline"])
            audit.steps_by_agent = steps_by_agent(turns)  # 0.2.0 did not store them.
            cases.setdefault(str(sample.id), []).append(audit)
            verdict = audit.verdict or Account(wording=0)
            row = _row(sample, audit, verdict, str(score.value)) | about
            row["task"] = redact(task_of(turns)).text
            failures.append(Failure(row, audit, _around(turns, verdict.step)))
    _shorten_tasks([failure.row for failure in failures])
    failures.sort(key=lambda failure: (str(failure.row["agent"]), failure.row["id"]))
    warnings = ["simulated: these verdicts are chosen by chance"] if log.simulated else []
    if len(failures) < log.planned:
        warnings.append(f"partial: {len(failures)} of {log.planned} audited")
    notes = (stored.eval.metadata or {}).get("notes", [])
    return Audited(log.model, _modes(failures), summarise(list(cases.values())), warnings, notes)


def _shorten_tasks(rows: Sequence[TidyRow]) -> None:
    """Without the lines of a template that many tasks share, so that the rows can be told apart."""
    counts = Counter(
        line for task in {row["task"] for row in rows} for line in set(task.split("\n"))
    )
    for row in rows:
        own = (line for line in row["task"].split("\n") if counts[line] < _RUNS_TO_SHOW_A_TEMPLATE)
        row["task"] = " ".join(" ".join(own).split() or row["task"].split())[:500]


def show_and_write(logs: Sequence[str], output: Path) -> None:
    """Write the report of audits' logs, and print each one's largest failure modes."""
    audits = list(map(read_audit, logs))
    if checked_suffix(output, SUFFIXES) == ".html":
        page = template_environment().get_template("audit.html")
        write_output(output, page.render(audits=audits))
    else:
        write_rows(output, [failure.row for audit in audits for failure in audit.failures])
    for audit in audits:
        print_grid(_modes_grid(audit))
    print(f"Wrote {output}")


def _modes_grid(audit: Audited) -> Grid:
    rows = [[m.name, f"{len(m.failures):,}", m.example.row["fix"]] for m in audit.modes[:8]]
    title = "; ".join([f"Runs audited: {len(audit.failures):,}, by {audit.model}", *audit.warnings])
    columns = ("Failure mode", "Runs", "Proposed fix")
    return Grid(title, " ".join(audit.summary), columns, rows, (False, True, False))


def _row(sample: EvalSample, audit: Audit, verdict: Account, cause: str) -> TidyRow:
    return {
        "id": str(sample.id),
        "source": sample.metadata["source"],
        **{key: getattr(verdict, key) for key in ("agent", "step", "quote")},
        "cause": cause,
        "agreement": audit.agreement("agent"),
        "contested": audit.contested,
        "reason": verdict.reason,
        "mode": verdict.mode,
        "fix": verdict.fix,
        "tool": verdict.tool,
        "flags": ", ".join(verdict.flags),
        "step_agreement": audit.agreement("agent", "step"),
        "seat": audit.seat,
        "seat_verdict": audit.hearing.verdict() if audit.hearing else None,
        "true_agent": audit.true_agent,
        "true_step": audit.true_step,
        "cut_characters": sample.metadata.get("cut_characters") or 0,
        "parts": audit.parts,
        "epoch": sample.epoch,
    }


def _around(turns: Sequence[ShownTurn], decisive: int | None) -> list[ShownTurn]:
    """The steps near the decisive one, or the last steps if there is none."""
    steps = list(dict.fromkeys(turn.step for turn in turns if turn.step is not None))
    place = steps.index(decisive) if decisive in steps else len(steps) - 1
    near = steps[max(0, place - _STEPS_AROUND) : place + _STEPS_AROUND + 1]
    return [turn._replace(text=redact(turn.text).text) for turn in turns if turn.step in near]
