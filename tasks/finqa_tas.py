"""FinQA-TAS: when a calculation fails, does the model find the true cause from both roles?

Li et al., "Taming Actor-Observer Asymmetry in Agents via Dialectical Alignment", arXiv 2604.19548,
on FinQA (Chen et al. 2021).
"""

from inspect_ai import Task, task

from rolecall.core.arguments import refuse_unknown
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets.finqa import load_finqa
from rolecall.tasks.tas import tas_task


@task
def finqa_tas(
    *,
    method: str = "tas",
    attempts: str = "model",
    top_k: int = DEFAULT_TOP_K["finqa"],
    draws: int = 1,
    split: str = "dev",
    data_dir: str | None = None,
    wording: int | str | list[int] = "all",
    early_stop: bool = False,
    margin: float | str | None = None,
    **kwargs: object,
) -> Task:
    """Answer from a financial report, diagnose the answer as actor and reviewer, and repair it.

    Args:
        method: `none`, `single`, `dual`, `cot` or `tas`.
        attempts: `model`, `injected`, `injected_easy`, or a JSONL file of ids and programs.
        top_k: How many sentences and table rows each retrieval finds.
        draws: How often each role diagnoses each attempt. The noise floor needs 2.
        split: `train`, `dev` or `test`.
        data_dir: FinQA's folder, if not under ROLECALL_DATA. With neither, it is downloaded.
        wording: One of the 24 wordings by its number, a list of them, or `all` in turn.
        early_stop: End the run once accuracy is shown to beat the majority baseline.
        margin: With `early_stop`, run until each of the three findings is either found or shown
            to be within this margin, such as 5%.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(finqa_tas, kwargs)
    return tas_task(
        lambda: load_finqa(split, data_dir),
        method=method,
        attempts=attempts,
        top_k=top_k,
        draws=draws,
        wording=wording,
        early_stop=early_stop,
        margin=margin,
        version=4,
    )
