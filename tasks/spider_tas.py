"""Spider-TAS: when a query fails, does the model find the true cause from both roles?

Li et al., "Taming Actor-Observer Asymmetry in Agents via Dialectical Alignment", arXiv 2604.19548,
on Spider (Yu et al. 2018).
"""

from inspect_ai import Task, task

from rolecall.core.arguments import refuse_unknown
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets.spider import load_spider
from rolecall.tasks.tas import tas_task


@task
def spider_tas(
    *,
    method: str = "tas",
    attempts: str = "model",
    top_k: int = DEFAULT_TOP_K["spider"],
    draws: int = 1,
    split: str = "dev",
    data_dir: str | None = None,
    wording: int | str | list[int] = "all",
    early_stop: bool = False,
    margin: float | str | None = None,
    **kwargs: object,
) -> Task:
    """Write SQL from retrieved columns, diagnose it as actor and reviewer, and repair it.

    Args:
        method: `none`, `single`, `dual`, `cot` or `tas`.
        attempts: `model`, `injected`, `injected_easy`, or a JSONL file of ids and queries.
        top_k: How many columns each retrieval finds.
        draws: How often each role diagnoses each attempt. The noise floor needs 2.
        split: `train` or `dev`.
        data_dir: Spider's folder, if not under ROLECALL_DATA. With neither, it is downloaded.
        wording: One of the 24 wordings by its number, a list of them, or `all` in turn.
        early_stop: End the run once accuracy is shown to beat the majority baseline.
        margin: With `early_stop`, run until each of the three findings is either found or shown
            to be within this margin, such as 5%.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(spider_tas, kwargs)
    return tas_task(
        lambda: load_spider(split, data_dir),
        method=method,
        attempts=attempts,
        top_k=top_k,
        draws=draws,
        wording=wording,
        early_stop=early_stop,
        margin=margin,
        version=5,
    )
