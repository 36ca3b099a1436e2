"""A report's methods, as a paragraph for a paper."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from rolecall.core.stats import ALPHA, Result
from rolecall.report.build import Report, RunReport, StudyReport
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
    inspect = _listed(run.log.inspect_version for run in report.runs)
    parts = [
        f"The runs were made with Inspect {inspect} and analysed with rolecall "
        f"{version('rolecall')}.",
        *(sentence for study in report.studies for sentence in _of_study(study)),
        _ANALYSIS,
        _LEAD * any(result.contrast.lead for result in _results(report.runs)),
        corrections(report),
        _UNREAD,
        _left_out(report),
    ]
    return " ".join(filter(None, parts))


def corrections(report: Report) -> str:
    """What was corrected for, and what was not."""
    families = [sum(bool(each.mean) for each in _results([run])) for run in report.runs]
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
    if any(each.estimate for study in report.studies for each in study.comparisons):
        parts.append(f"Runs are compared on the units that both played. {of_comparisons(report)}")
    return " ".join([*parts, "Holm's correction does not widen the intervals."])


def of_comparisons(report: Report) -> str:
    if not report.baselines:
        return "The tests have Holm's correction over the comparisons within one study."
    count = sum(bool(each.estimate) for study in report.studies for each in study.comparisons)
    chosen = " or ".join(report.baselines)
    return f"The tests have Holm's correction over the {count} comparisons with {chosen}."


def _of_study(report: StudyReport) -> Iterator[str]:
    logs = [run.log for run in report.runs]
    samples = _between([len(log.run.by_id) for log in logs])
    wordings = [r.contrast.clearest.seen.wordings for r in _results(report.runs) if r.mean]
    epochs = [len(unit) for log in logs for unit in log.run.units[:1]]
    sizes = [
        f"{samples} samples",
        f"{_between(wordings)} wording{'s' * (max(wordings) > 1)}" if wordings else "",
        f"{_between(epochs)} epochs" if max(epochs, default=1) > 1 else "",
    ]
    models = _listed(log.model + " (simulated)" * log.model.startswith("sim/") for log in logs)
    yield (
        f"{report.study.section.title}, task version {_listed(log.version for log in logs)}, was "
        f"run on {models}, with {_listed(filter(None, sizes))} in a run."
    )
    arguments = dict.fromkeys(
        name
        for log in logs
        for name in log.logged_arguments
        if name in _ALWAYS_STATED or name in log.settings
    )
    values = (
        f"{name} = {_listed((written_value(log.run.arguments.get(name)) for log in logs), 'or')}"
        for name in arguments
    )
    if arguments:
        yield f"Its parameters were {'; '.join(values)}."
    groups: dict[str, list[str]] = {}
    for log in logs:
        sent = written_settings(log.generation | log.role_settings) or "the provider's defaults"
        dropped = f" ({_listed(log.never_sent)} could not be set)" if log.never_sent else ""
        groups.setdefault(sent + dropped, []).append(log.model)
    each = (sent + f" for {_listed(own)}" * (len(groups) > 1) for sent, own in groups.items())
    yield f"The settings sent were {'; '.join(each)}."


def _left_out(report: Report) -> str:
    runs = report.runs
    unread = [100 * run.metrics["no_answer"] for run in runs if "no_answer" in run.metrics]
    missing = sum(
        max(0, log.planned - len(log.run.samples) - log.not_needed - log.errored)
        for log in (run.log for run in runs)
    )
    counts = {
        "samples that errored": sum(run.log.errored for run in runs),
        "samples that a limit cut off": sum(
            round(run.metrics.get("cut_off", 0) * len(run.log.run.samples)) for run in runs
        ),
        "samples of runs that did not finish": missing,
        "samples not needed after an early stop": sum(run.log.not_needed for run in runs),
        "samples beyond a run's limit": sum(run.log.left_out for run in runs),
        "log files that were passed over": len(report.skipped),
    }
    lost = ", ".join(f"{what} ({count:,})" for what, count in counts.items() if count)
    invalid = sum(any(each.verdict == "not valid" for each in run.findings) for run in runs)
    return " ".join(
        filter(
            None,
            (
                f"In a run, {_between(unread, '.1f')}% of replies were unread." if unread else "",
                f"Also left out: {lost}." if lost else "No sample was left out.",
                f"Runs that failed a check of validity, and are marked: {invalid}." * bool(invalid),
            ),
        )
    )


def _results(runs: Iterable[RunReport]) -> list[Result]:
    return [each.result for run in runs for each in run.findings if each.result]


def _between(values: Sequence[float], form: str = ",") -> str:
    return " to ".join(dict.fromkeys(f"{end:{form}}" for end in (min(values), max(values))))


def _listed(names: Iterable[str], last: str = "and") -> str:
    *others, final = dict.fromkeys(names)
    return f"{', '.join(others)} {last} {final}" if others else final
