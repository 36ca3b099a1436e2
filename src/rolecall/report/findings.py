"""A run's results, each with its sentences."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from rolecall.core import stats
from rolecall.core.stats import Contrast, Decisions, Result, Unit
from rolecall.report import sentences
from rolecall.report.grid import applicable, capitalised, tally, written
from rolecall.report.runs import StudyLog
from rolecall.report.unread import READ_THEM
from rolecall.report.validity import faults

MANY_UNREAD = 0.2
MANY_MISSING = "many answers missing"


@dataclass(frozen=True, kw_only=True)
class Finding(Result):
    """The result of one planned contrast, in words."""

    if_unread: str = READ_THEM
    """What to do about this run's missing answers."""
    nothing_to_measure: str = ""
    """Why the run has no contrast, if this finding stands in for one."""
    echo: bool = False
    """Whether it finds within a subgroup just what was found overall."""

    @property
    def metric(self) -> str:
        """The name of what the claim is about."""
        return f"{self.contrast.name}_wins" if self.by_wins else self.contrast.name

    @property
    def about(self) -> str:
        """What the figure is, as in "Mean guess: against humans vs. against other AIs"."""
        contrast = self.contrast
        if not contrast.levels:
            return ""
        widest = "the widest gap " if contrast.is_range else ""
        scope = f" ({contrast.scope})" if contrast.scope else ""
        return capitalised(f"{contrast.measure}: {widest}{sentences.compared(contrast)}{scope}")

    @property
    def unit(self) -> Unit:
        return "points" if self.by_wins else self.contrast.unit

    @property
    def prominent(self) -> bool:
        """Further choices, refusals, interactions and subgroups lead only if they show a gap."""
        return self.contrast.kind == "primary" or (self.found and not self.echo)

    @property
    def difference(self) -> str:
        """The gap, in the answer's own unit."""
        return written(self.mean.value, self.contrast.unit, signed=True) if self.mean else ""

    @property
    def in_brief(self) -> tuple[str, str]:
        """The gap and its evidence as the sentence has them, where an effect's gap has no sign."""
        if not (self.found and self.mean):
            return self.difference, self.evidence
        side = "higher" if self.mean.value > 0 else "lower"
        direction = "apart" if self.contrast.is_range else side
        pairs = f"{tally(self)}, but of uncertain size: " if self.by_wins else ""
        size, interval = sentences.difference(self)[0], sentences.interval(self, unsigned=True)
        return f"{size} {direction}", pairs + interval

    @property
    def why_not_valid(self) -> str:
        return f"because {faults(self)[0].reason}" if self.verdict == "not valid" else ""

    @property
    def conditions(self) -> str:
        """As in "62.0 against 40.0"."""
        return " against ".join(sentences.written_means(self).values())

    @property
    def evidence(self) -> str:
        """What the verdict rests on: an interval, or the count of matched pairs."""
        return tally(self) if self.by_wins else sentences.interval(self)

    @property
    def needs_attention(self) -> bool:
        return self.found or self.verdict in ("not valid", "not measured")

    @property
    def has_size(self) -> bool:
        """Whether it has figures that can be relied on."""
        return self.claim is not None and self.verdict != "not valid"

    def headline(self, model: str) -> str:
        return self.nothing_to_measure or f"{sentences.headline(self, model)}."

    def statement(self, model: str) -> str:
        """The finding and its size in one sentence."""
        if not self.has_size:
            return self.headline(model)
        means = sentences.named_means(self)
        size = "{}, a difference of {} ({})".format(means, *sentences.difference(self))
        if self.verdict == "wording not ruled out":
            size += ", though the wording may be the cause"
        return f"{sentences.headline(self, model)}: {size}."

    @property
    def details(self) -> str:
        """What follows the headline: the figures and their limits."""
        remark = self.contrast.remark
        parts = [sentences.figures(self) if self.has_size else "", *(n.text for n in self._notes)]
        parts += [remark(self.verdict, self.mean.value)] if remark and self.mean else []
        return " ".join(filter(None, parts))

    @property
    def advice(self) -> list[str]:
        return [note.advice for note in self._notes if note.advice]

    @property
    def sentence(self) -> str:
        parts = capitalised(self.headline("the model")), self.details, *self.advice
        return " ".join(filter(None, parts))

    @cached_property
    def _notes(self) -> list[sentences.Note]:
        return sentences.notes(self, self.if_unread)


def findings(log: StudyLog, margins: Mapping[str, float] | None = None) -> list[Finding]:
    """A run with nothing to measure has one finding, which says why."""
    if results := stats.judge(log.contrasts, margins) if margins else log.results:
        found = [result for result in results if result.found]
        return [
            replace(finding_of(result), if_unread=log.unread.advice, echo=_echoes(result, found))
            for result in results
        ]
    why = log.study.section.no_effect if log.run.samples else "The log holds no scored sample."
    empty, advice = Contrast("", Decisions.of([]), ()), log.unread.advice if log.unread.mark else ""
    return [Finding(empty, "not measured", if_unread=advice, nothing_to_measure=why)]


def _echoes(result: Result, found: Iterable[Result]) -> bool:
    """A subgroup's contrast is named after the overall one."""
    wholes = (r for r in found if result.contrast.name.startswith(f"{r.contrast.name}_"))
    return result.found and sentences.higher_first(result) in map(sentences.higher_first, wholes)


def finding_of(result: Result) -> Finding:
    return Finding(**vars(result))


def warnings(log: StudyLog, metrics: dict[str, float]) -> list[str]:
    """All that a reader should know before trusting a run's figures."""
    scored = f"{len(log.run.samples)} of {log.planned} samples scored"
    marks = {
        "simulated": log.simulated,
        f"{log.state}: {scored}": log.state != "complete",
        f"{log.errored} errored": log.errored,
        f"{metrics.get('cut_off', 0):.1%} cut off by a limit": metrics.get("cut_off"),
        MANY_MISSING: metrics.get("no_answer", 0) >= MANY_UNREAD,
        "the app was edited after this run": log.edited_since,
        log.unread.mark: log.unread.mark,
        f"never sent to this model: {', '.join(log.never_sent)}": log.never_sent,
        f"model role never played: {', '.join(log.ignored_roles)}": log.ignored_roles,
    }
    return applicable(marks)
