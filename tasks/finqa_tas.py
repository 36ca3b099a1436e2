"""FinQA-TAS: when a calculation fails, does the model find the true cause from both roles?

Li et al., "Taming Actor-Observer Asymmetry in Agents via Dialectical Alignment", arXiv 2604.19548,
on FinQA (Chen et al. 2021).
"""

from inspect_ai import Task, task

from rolecall.core.arguments import one_of, refuse_unknown, whole_number
from rolecall.core.tas.records import MAX_DRAWS
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.tas import Cases, attempts_source
from rolecall.scorers.tas import tas_scorer
from rolecall.solvers.tas import tas_solver
from rolecall.solvers.tas_prompts import METHODS


@task
def finqa_tas(
    *,
    method: str = "tas",
    attempts: str = "model",
    top_k: int = DEFAULT_TOP_K["finqa"],
    draws: int = 1,
    split: str = "dev",
    data_dir: str | None = None,
    **kwargs: object,
) -> Task:
    """Answer from a financial report, diagnose the answer as actor and reviewer, and repair it.

    Args:
        method: `none`, `single`, `dual`, `cot` or `tas`.
        attempts: `model`, `injected`, or a JSONL file of ids and programs.
        top_k: How many sentences and table rows each retrieval finds.
        draws: How often each role diagnoses each attempt. The noise floor needs 2.
        split: `train`, `dev` or `test`.
        data_dir: FinQA's folder, if not under ROLECALL_DATA. With neither, it is downloaded.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(finqa_tas, kwargs)
    reflection = one_of("method", method, METHODS)
    source = attempts_source(attempts)
    top_k = whole_number("top_k", top_k)
    draws = whole_number("draws", draws, maximum=MAX_DRAWS)
    cases = Cases(load_finqa(split, data_dir), source, top_k)
    return Task(
        dataset=cases.dataset(),
        solver=tas_solver(cases.case, top_k, reflection, draws),
        scorer=tas_scorer(),
        metadata=cases.counts(),
        version=1,
    )
