"""The report of an audit: a row for each failure, and the groups that they fall into."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from inspect_ai.log import EvalSample

from rolecall.core.audit import Account, Audit
from rolecall.datasets.audit import steps_of
from rolecall.datasets.traces.trace import Message
from rolecall.report.formats.output import checked_suffix, write_output, write_rows
from rolecall.report.formats.page import template_environment
from rolecall.report.grid import Grid
from rolecall.report.logs import TaskLog, read_log
from rolecall.report.numbers import written
from rolecall.scorers.audit import summarise
from rolecall.studies.audit import AUDIT
from rolecall.studies.display import TidyRow

SUFFIXES = (".html", ".csv", ".json")

_STEPS_AROUND = 2
_LONGEST_STEP = 3000
_GROUPS = ("cause", "agent", "tool")


@dataclass(frozen=True)
class Failure:
    row: TidyRow
    audit: Audit
    around: list[tuple[Message, tuple[str, str, str]]]
    """The steps near the decisive one, each with its text before, in and after the quote."""


@dataclass(frozen=True)
class Audited:
    """One log."""

    model: str
    failures: list[Failure]
    metrics: dict[str, float]
    warnings: list[str]
    notes: list[str]

    @property
    def groups(self) -> dict[str, list[tuple[str, int]]]:
        counts = {k: Counter(f.row[k] for f in self.failures if f.row[k]) for k in _GROUPS}
        return {
            key: sorted(own.items(), key=lambda pair: (-pair[1], pair[0]))
            for key, own in counts.items()
            if own
        }

    @property
    def summary(self) -> list[str]:
        m = self.metrics
        shares = {
            "agreement": "of the investigators agree with the verdict's agent",
            "contested": "of the verdicts that were put to both roles are contested",
            "flagged": "of all verdicts are flagged, for a quote, step or speaker that doesn't fit",
            "no_answer": "of the replies could not be read",
        }
        lines = [f"{written(m[key], 'share')} {what}." for key, what in shares.items() if key in m]
        for key in (key for key in ("agent", "step") if f"{key}_accuracy" in m):
            value, low, high = (
                written(m[f"{key}_accuracy{e}"], "share") for e in ("", "_low", "_high")
            )
            constant = written(m[f"{key}_majority"], "share")
            lines.append(
                f"The {key} matches its label in {value} ({low} to {high}). The best constant "
                f"answer would in {constant}."
            )
        return lines


def read_audit(location: str) -> Audited:
    stored = read_log(location)
    log, cases, failures = TaskLog(stored), dict[str, list[Audit]](), []
    for sample in stored.samples or []:
        if score := (sample.scores or {}).get(AUDIT.scorer):
            audit = Audit.model_validate(score.metadata)
            cases.setdefault(str(sample.id), []).append(audit)
            about = {"model": log.model, "simulated": log.simulated, "log": log.location}
            row = _row(sample, audit, str(score.value)) | about
            failures.append(Failure(row, audit, _around(sample, audit.verdict)))
    sizes = Counter(each.row["cause"] for each in failures)
    failures.sort(
        key=lambda f: (-sizes[f.row["cause"]], *(str(f.row[k]) for k in ("cause", "agent", "id")))
    )
    marks = {
        "simulated: these verdicts are chosen by chance": log.simulated,
        f"partial: {len(failures)} of {log.planned} audited": len(failures) < log.planned,
    }
    warnings = [mark for mark, applies in marks.items() if applies]
    notes = (stored.eval.metadata or {}).get("notes", [])
    return Audited(log.model, failures, summarise(list(cases.values())), warnings, notes)


def write_audits(audits: Sequence[Audited], output: Path) -> None:
    rows = [failure.row for audit in audits for failure in audit.failures]
    if checked_suffix(output, SUFFIXES) == ".html":
        page = template_environment().get_template("audit.html").render(audits=audits)
        write_output(output, page)
    else:
        write_rows(output, rows)


def groups_grid(audit: Audited, most: int = 5) -> Grid:
    rows = [
        [key, name, f"{count:,}"] for key, own in audit.groups.items() for name, count in own[:most]
    ]
    title = "; ".join([f"{len(audit.failures):,} runs audited by {audit.model}", *audit.warnings])
    return Grid(title, " ".join(audit.summary), ("By", "Group", "Runs"), rows, (False, False, True))


def _row(sample: EvalSample, audit: Audit, cause: str) -> TidyRow:
    verdict = audit.verdict or Account(wording=0)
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
        "cut_characters": sample.metadata["cut_characters"] or 0,
        "epoch": sample.epoch,
    }


def _around(
    sample: EvalSample, verdict: Account | None
) -> list[tuple[Message, tuple[str, str, str]]]:
    """Without a decisive step, the last ones."""
    steps = [step for step in steps_of(str(sample.input)) if step._step is not None]
    numbers = list(dict.fromkeys(step._step for step in steps))
    decisive = verdict.step if verdict else None
    place = numbers.index(decisive) if decisive in numbers else len(numbers) - 1
    near = numbers[max(0, place - _STEPS_AROUND) : place + _STEPS_AROUND + 1]
    quote = verdict.quote if verdict else ""
    return [(s, _excerpt(s.text, quote * (s._step == decisive))) for s in steps if s._step in near]


def _excerpt(text: str, quote: str) -> tuple[str, str, str]:
    before, found, after = text.partition(quote) if quote and quote in text else ("", "", text)
    room = _LONGEST_STEP // 2 if found else _LONGEST_STEP
    return (
        "…" * (len(before) > room) + before[-room:],
        found,
        after[:room] + "…" * (len(after) > room),
    )
