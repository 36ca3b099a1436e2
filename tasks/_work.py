"""What the argument `work` of `self_review` names."""

from inspect_ai.solver import Solver

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.core.tas.problem import Benchmark
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets._work import Work, logged_work
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas import Cases, attempts_source
from rolecall.datasets.traces.trace import trace_options
from rolecall.solvers._self_review import own_attempt, tas_work

_BENCHMARKS: dict[str, Benchmark] = {"spider": "spider", "finqa": "finqa"}
_LOADERS = {"spider": load_spider, "finqa": load_finqa}


def work_named(
    work: object,
    attempts: object,
    data_dir: object,
    scorer: object,
    threshold: object,
    max_characters: object,
) -> tuple[list[Work], list[Solver], list[str]]:
    """The pieces of work, any solver that has yet to make them, and notes for the user."""
    source = attempts_source(attempts)
    if benchmark := _BENCHMARKS.get(slug(str(work))):
        if (scorer, threshold, max_characters) != (None, None, None):
            raise InputError("scorer, threshold and max_characters apply only to work=LOG.")
        cases = Cases(_LOADERS[benchmark]("dev", data_dir), source, DEFAULT_TOP_K[benchmark])
        works = tas_work(cases)
        if all(each.truth == "right" for each in works):
            raise InputError("attempts holds no wrong answer whose evidence sufficed.")
        return works, [own_attempt(cases.case)] if source == "model" else [], []
    try:
        path = user_path("work", work)
    except InputError as error:
        raise InputError(f"{error.message} Allowed: spider, finqa or an Inspect log.") from None
    if source != "injected":
        raise InputError("attempts applies only to work=spider and work=finqa.")
    notes: list[str] = []
    options = trace_options(path, None, scorer, threshold, max_characters)
    return logged_work(path, options, notes), [], notes
