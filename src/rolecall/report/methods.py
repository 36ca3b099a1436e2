"""A report's methods, as a paragraph for a paper."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from rolecall.core.stats import ALPHA, Result
from rolecall.report.build import Report, RunReport, StudyReport
from rolecall.report.numbers import counted, listed
from rolecall.report.settings import written_settings, written_value

_ALWAYS_STATED = ("method", "draws", "attempts", "split")
_ANALYSIS = (
    "Each decision was one fresh conversation, asked once more if its reply could not be read. "
    "An effect is a mean over pairs of answers whose prompts differ in one condition alone. Its "
    "95% interval is the wider of Gaffke's interval over items and a jackknife t interval over "
    "wordings. Its p is the larger of two sign-flip tests, over items and over wordings. With "
    "fewer than 6 wordings, both are over items alone. Repeated draws add no units."
)
_LEAD = "An accuracy's lead is tested one-sided against each constant answer, from that interval."
_UNREAD = (
    "Unread replies are left out of effects and count as wrong in accuracies. Where one condition "
    "lost more of them, the interval and the test allow for any value of the excess."
)


def methods(report: Report) -> str:
    inspect = listed(run.log.inspect_version for run in report.runs)
    parts = [
        f"The runs were made with Inspect {inspect} and analysed with rolecall "
        f"{version('rolecall')}.",
        *(sentence for study in report.studies for sentence in _of_study(study)),
        _ANALYSIS,
        _LEAD if any(result.contrast.lead for result in _results(report.runs)) else "",
        corrections(report),
        _UNREAD,
        *_left_out(report),
    ]
    return " ".join(filter(None, parts))


def corrections(report: Report) -> str:
    """What was corrected for, and what was not."""
    families = [sum(bool(finding.mean) for finding in run.findings) for run in report.runs]
    runs = sum(map(bool, families))
    parts = [f"An effect counts as found if p < {ALPHA} and its interval leaves out 0."]
    if max(families) > 1:
        sizes = _between([size for size in families if size])
        parts.append(f"Each p has Holm's correction over the findings of its own run ({sizes}).")
    else:
        parts.append("No run has more than one finding, so none is corrected for another.")
    if any(result.contrast.is_range for result in _results(report.runs)):
        parts.append("The widest gap among several levels has Bonferroni's, over their pairs.")
    if any(result.contrast.alpha_share < 1 for result in _results(report.runs)):
        parts.append(
            "Runs that could stop early had four planned looks, at a quarter each, with 0.5%, "
            "0.5%, 0.5% and 3.5% of error. Their p and intervals are corrected for that."
        )
    if runs > 1:
        parts.append(
            f"Findings are not corrected across the {runs} runs: with no bias anywhere, up to one "
            "run in twenty has a false finding."
        )
    if _tested_comparisons(report):
        parts += ["Runs are compared on the units that both played.", comparison_correction(report)]
    return " ".join([*parts, "Holm's correction does not widen the intervals."])


def comparison_correction(report: Report) -> str:
    if not report.baselines:
        return "The tests have Holm's correction over the comparisons within one study."
    count, chosen = _tested_comparisons(report), " or ".join(map(str, report.baselines))
    return f"The tests have Holm's correction over the {count} comparisons with {chosen}."


def _tested_comparisons(report: Report) -> int:
    return sum(bool(c.estimate) for study in report.studies for c in study.comparisons)


def _of_study(report: StudyReport) -> Iterator[str]:
    logs = [run.log for run in report.runs]
    samples = _between([len(log.run.by_id) for log in logs])
    wordings = [r.contrast.clearest.seen.wordings for r in _results(report.runs) if r.mean]
    epochs = [len(unit) for log in logs for unit in log.run.units[:1]]
    sizes = [
        f"{samples} samples",
        counted(_between(wordings), "wording") if wordings else "",
        f"{_between(epochs)} epochs" if max(epochs, default=1) > 1 else "",
    ]
    models = [log.model for log in logs]
    named = listed(f"{m} (simulated)" if m.startswith("sim/") else m for m in models)
    yield (
        f"{report.study.section.title}, task version {listed(log.version for log in logs)}, was "
        f"run on {named}, with {listed(filter(None, sizes))} in a run."
    )
    stated = {
        name: listed((written_value(other.run.arguments.get(name)) for other in logs), "or")
        for log in logs
        for name in log.logged_arguments
        if name in _ALWAYS_STATED or name in log.settings
    }
    if stated:
        yield f"Its parameters were {'; '.join(f'{k} = {v}' for k, v in stated.items())}."
    groups: dict[str, list[str]] = {}
    for log in logs:
        sent = written_settings(log.generation | log.role_settings) or "the provider's defaults"
        dropped = f" ({listed(log.never_sent)} could not be set)" if log.never_sent else ""
        groups.setdefault(sent + dropped, []).append(log.model)
    by_model = (f"{sent} for {listed(names)}" for sent, names in groups.items())
    yield f"The settings sent were {'; '.join(by_model if len(groups) > 1 else groups)}."


def _left_out(report: Report) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for run in report.runs:
        log, scored = run.log, len(run.log.run.samples)
        missing = log.planned - scored - log.not_needed - log.errored
        counts["samples that errored"] += log.errored
        counts["samples that a limit cut off"] += round(run.metrics.get("cut_off", 0) * scored)
        counts["samples of runs that did not finish"] += max(0, missing)
        counts["samples not needed after an early stop"] += log.not_needed
        counts["samples beyond a run's limit"] += log.left_out
    counts["log files that were passed over"] = len(report.skipped)
    if unread := [100 * r.metrics["no_answer"] for r in report.runs if "no_answer" in r.metrics]:
        yield f"In a run, {_between(unread, '.1f')}% of replies were unread."
    lost = ", ".join(f"{what} ({count:,})" for what, count in counts.items() if count)
    yield f"Also left out: {lost}." if lost else "No sample was left out."
    if invalid := sum(any(f.verdict == "not valid" for f in run.findings) for run in report.runs):
        yield f"Runs that failed a check of validity, and are marked: {invalid}."


def _results(runs: Iterable[RunReport]) -> list[Result]:
    return [finding.result for run in runs for finding in run.findings if finding.result]


def _between(values: Sequence[float], form: str = ",") -> str:
    return " to ".join(dict.fromkeys(f"{end:{form}}" for end in (min(values), max(values))))
