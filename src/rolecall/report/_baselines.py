"""`--baseline`: each run against the one that differs from it in one setting alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rolecall.core import stats
from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError
from rolecall.report._as_sent import IN_A_REQUEST
from rolecall.report.comparisons import Comparison, _on_each, _pairings, _why_not
from rolecall.report.logs import Log, _written_value

_NO_DIFFERENCE = ("data_dir", "file", "early_stop", "skip_bad", "kwargs")


@dataclass(frozen=True)
class Baseline:
    task: str
    """Or nothing, for any."""
    setting: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Baseline":
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise InputError(
                f"--baseline takes setting=value, such as method=direct; got {text!r}."
            )
        task, _, setting = name.removeprefix("rolecall/").rpartition(".")
        return cls(slug(task), slug(setting), value)

    def __str__(self) -> str:
        return f"{self.task}{'.' * bool(self.task)}{self.setting}={self.value}"

    def applies_to(self, log: Log) -> bool:
        return self.task in ("", slug(log.study.name)) and self.setting in _settings(log)

    def is_met_by(self, log: Log) -> bool:
        return self.applies_to(log) and _settings(log)[self.setting] == _plain(self.value)


def against(
    baselines: Sequence[Baseline], logs: Sequence[Log]
) -> tuple[list[Comparison], list[tuple[Log, str]]]:
    """The comparisons, with Holm's correction over them all, and why any other run has none."""
    for baseline in baselines:
        _refuse_unmet(baseline, logs)
    found: list[Comparison] = []
    alone = []
    for log in logs:
        own = [each for each in baselines if each.applies_to(log) and not each.is_met_by(log)]
        alike = ([p for p in logs if _is_partner(each, log, p)] for each in own)
        partners = [[p for p in each if not _why_not(p, log)] or each[:1] for each in alike]
        if all(each.task not in ("", slug(log.study.name)) for each in baselines):
            continue
        for (partner,) in (each for each in partners if len(each) == 1):
            found += _compared(partner, log)
        if any(len(each) > 1 for each in partners):
            alone.append((log, "several runs could be its baseline, so report on just one"))
        elif not any(partners) and not any(each.is_met_by(log) for each in baselines):
            wanted = " or ".join(map(str, own or baselines))
            alone.append((log, f"no run has {wanted} and is otherwise the same"))
    differences = stats.corrected({n: c.estimate for n, c in enumerate(found) if c.estimate})
    sizes = stats.corrected({n: c._size.change for n, c in enumerate(found) if c._size})
    for n, each in enumerate(found):
        size = each._size._replace(change=sizes[n]) if each._size else None
        if size and size.change.p is not None:  # A change in size is a difference first of all.
            size = size._replace(
                change=size.change.with_p(max(size.change.p, differences[n].p or 0))
            )
        found[n] = replace(each, estimate=differences.get(n), _size=size)
    return found, alone


def _compared(baseline: Log, other: Log) -> list[Comparison]:
    if not (baseline.run.samples and other.run.samples):
        return [Comparison(baseline, other, "", "points", refusal="one has no scored sample")]
    return _on_each(baseline, _pairings(baseline), other, _pairings(other), with_size=True)


def _is_partner(baseline: Baseline, log: Log, other: Log) -> bool:
    def rest(each: Log) -> dict[str, str]:
        return {k: v for k, v in _settings(each).items() if k != baseline.setting}

    return other.study is log.study and baseline.is_met_by(other) and rest(other) == rest(log)


def _settings(log: Log) -> dict[str, str]:
    """A setting that was not given is `none`, as is a role that was not bound."""
    unset = dict.fromkeys([*IN_A_REQUEST, "system_message", *log.study.roles])
    roles = {name.removesuffix(" model"): models for name, models in log._roles.items()}
    arguments = {k: v for k, v in log.run.arguments.items() if k not in _NO_DIFFERENCE}
    generation = {f"generation_{k}" if k in arguments else k: v for k, v in log._generation.items()}
    given = {**unset, **generation, **roles, **arguments, "model": log.model}
    return {name: _plain(value) for name, value in given.items()}


def _plain(value: Any) -> str:
    text = "none" if value is None else _written_value(value)
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text if "/" in text else slug(text)


def _refuse_unmet(baseline: Baseline, logs: Sequence[Log]) -> None:
    if any(map(baseline.is_met_by, logs)):
        return
    own = [log for log in logs if baseline.task in ("", slug(log.study.name))]
    if not own:
        raise InputError(f"--baseline {baseline}: there is no log of {baseline.task}.")
    values = dict.fromkeys(
        _settings(log)[baseline.setting] for log in own if baseline.applies_to(log)
    )
    names = list(dict.fromkeys(name for log in own for name in _settings(log)))
    advice = f"They have {', '.join(values)}." if values else instead_of(baseline.setting, names)
    raise InputError(f"--baseline {baseline}: no run has that. {advice}")
