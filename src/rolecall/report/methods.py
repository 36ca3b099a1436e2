"""A report's methods, as a paragraph for a paper."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from rolecall.core.stats import ALPHA
from rolecall.report.build import Report, StudyReport
from rolecall.report.grid import applicable, counted, listed
from rolecall.report.old_logs import FOUR_LOOKS
from rolecall.report.runs import StudyLog
from rolecall.report.settings import written_settings, written_value
from rolecall.scorers.common import by_key

_ALWAYS_STATED = ("method", "draws", "attempts", "split")


def methods(report: Report, block: str = "methods") -> str:
    """The paragraph, or just its block `comparisons`."""
    runs = report.runs
    family_sizes = (sum(bool(finding.mean) for finding in run.findings) for run in runs)
    findings = [finding for run in runs for finding in run.findings if finding.mean]
    compared = [c for part in report.studies for c in part.comparisons if c.estimate]
    facts = {
        "inspect": listed(run.log.inspect_version for run in runs),
        "version": version("rolecall"),
        "studies": (sentence for study in report.studies for sentence in _of_study(study)),
        "contrasts": [finding.contrast for run in runs for finding in run.findings],
        "alpha": ALPHA,
        "four_looks": FOUR_LOOKS,
        "family_sizes": list(filter(None, family_sizes)),
        "baselines": report.baselines,
        "comparisons": compared,
        "between_runs": sum(not comparison.variant for comparison in compared),
        "variants": any(comparison.variant for comparison in compared),
        "by_pairs": any(f.by_wins for f in findings) or any(c.pairs for c in compared),
        "gated": any(finding.gate for finding in findings),
        "sampled_names": any(finding.contrast.clearest.seen.phrase_count for finding in findings),
        "unread": [100 * run.metrics["no_answer"] for run in runs if "no_answer" in run.metrics],
        "left_out": _left_out(report),
        "invalid": sum(any(f.verdict == "not valid" for f in run.findings) for run in runs),
    }
    template = _TEMPLATES.get_template("methods.txt")
    return " ".join("".join(template.blocks[block](template.new_context(facts))).split())


def _of_study(report: StudyReport) -> Iterator[str]:
    logs = [run.log for run in report.runs]
    samples = _between([len(log.run.by_id) for log in logs])
    wordings = [
        f.contrast.clearest.seen.wordings for r in report.runs for f in r.findings if f.mean
    ]
    epochs = [len(unit) for log in logs for unit in log.run.units[:1]]
    sizes = [
        f"{samples} samples",
        counted(_between(wordings), "wording") if wordings else "",
        f"{_between(epochs)} epochs" if max(epochs, default=1) > 1 else "",
    ]
    named = listed(map(_model_in_full, logs))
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
    groups = by_key((_settings_sent(log), log.model_name) for log in logs)
    by_model = (f"{sent} for {listed(names)}" for sent, names in groups.items())
    yield f"The settings sent were {'; '.join(by_model if len(groups) > 1 else groups)}."


def _model_in_full(log: StudyLog) -> str:
    """A display name does not say which model to run, so the methods give both."""
    notes = applicable({log.model: log.model != log.model_name, "simulated": log.simulated})
    return f"{log.model_name} ({', '.join(notes)})" if notes else log.model_name


def _settings_sent(log: StudyLog) -> str:
    own = {"temperature": "the study's own"} if log.own_temperature else {}
    sent = written_settings(own | log.generation | log.role_settings) or "the provider's defaults"
    return f"{sent} ({listed(log.never_sent)} could not be set)" if log.never_sent else sent


def _left_out(report: Report) -> list[str]:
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
    return [f"{what} ({count:,})" for what, count in counts.items() if count]


def _between(values: Sequence[float], form: str = ",") -> str:
    return " to ".join(dict.fromkeys(f"{end:{form}}" for end in (min(values), max(values))))


_TEMPLATES = Environment(loader=PackageLoader("rolecall.report"), undefined=StrictUndefined)
_TEMPLATES.filters["between"] = _between
