"""What a run tells its user: a line for each stage, the model card, and how to evaluate."""

import shlex
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import yaml

from rolecall.core.tas.variants import WORDINGS
from rolecall.training.folder import STAGES, Report, Stage, TrainingFolder
from rolecall.training.recipe import OFFLINE

OFFLINE_NOTICE = (
    "Trained with the offline teacher: its trajectories are templates filled from the gold "
    "answers, not a model's reasoning. This is not the paper's ReTAS."
)
_PACKAGES = ("rolecall", "inspect-ai", "torch", "transformers", "trl", "peft", "accelerate")
_SOURCES = {
    "finqa": "FinQA (Chen et al. 2021, CC BY 4.0)",
    "spider": "Spider (Yu et al. 2018, CC BY-SA 4.0)",
}


def versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}


def summary(run: TrainingFolder, stage: Stage) -> str:
    """A finished stage in a sentence or two."""
    report = run.report(stage)
    if stage == "cases":
        datasets = (
            f"{name} ({_counts(data['labels'])}; top_k {data['top_k']})"
            for name, data in report["datasets"].items()
        )
        return f"{report['cases']} cases from {' and '.join(datasets)}."
    if stage == "trajectories":
        why = f" ({_counts(report['reasons'])})" if report["reasons"] else ""
        return (
            f"Kept {report['pairs_kept']} pairs from the teacher {report['teacher']} "
            f"({_counts(report['labels'])}), and dropped {report['pairs_dropped']}{why}."
        )
    if stage == "export":
        return f"The merged model is in {run.folder(stage)}."
    if not report["steps"]:
        return "Left out, since grpo.steps is 0."
    kind = "examples" if stage == "sft" else "prompts"
    text = (
        f"{report['steps']} steps in {report['seconds']} s on {report['processes']} x "
        f"{report['device']}. {report[kind]} {kind} kept, {report['too_long']} dropped as too long."
    )
    if stage == "grpo":
        varied = report["steps_with_varied_rewards"]
        text += f" Rewards varied within a group in {varied} steps."
        if not varied:
            text += " GRPO therefore learnt nothing: train longer in SFT, or use larger groups."
    return text + validation_summary(report)


def validation_summary(report: Report) -> str:
    if (best := report.get("best")) is None:
        return ""
    text = (
        f" Kept step {best['step']}, with a held-back reward of {best['reward']:.2f} "
        f"({_counts(best['labels'])})."
    )
    if not best["step"]:
        text += " No step of GRPO did better than its start, so the model is that of SFT."
    warnings = ""
    for which, scores in {"it": best, "the last step": report["last"]}.items():
        unused = [label for label, count in scores["labels"].items() if not count]
        if unused and (scores is best or scores["step"] != best["step"]):
            warnings += f" Warning: {which} never answers {' or '.join(unused)}."
    return f"{text}{warnings} A low flip from fewer labels is no cure." if warnings else text


def model_card(run: TrainingFolder) -> str:
    recipe = run.recipe
    offline = recipe.teacher.model == OFFLINE
    header = {
        "base_model": recipe.model,
        "library_name": "transformers",
        "pipeline_tag": "text-generation",
        "tags": ["rolecall", "retas", *(["offline-teacher"] if offline else [])],
    }
    sources = " and ".join(_SOURCES[name] for name in recipe.cases.datasets)
    stages = "\n".join(f"| {stage} | {summary(run, stage)} |" for stage in STAGES[:-1])
    settings = yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False)
    sections = (
        f"---\n{yaml.safe_dump(header)}---",
        f"# ReTAS from {recipe.model}",
        f"**{OFFLINE_NOTICE}**" if offline else f"Taught by {recipe.teacher.model}.",
        "It is trained to find why an answer failed by reasoning as thesis, antithesis and "
        "synthesis, after Li et al. (arXiv 2604.19548). It has not been evaluated on dev or test.",
        f"## Training\n\nSeed {recipe.seed}, on the training questions of {sources}.",
        f"| Stage | Result |\n| --- | --- |\n{stages}",
        f"## Recipe\n\n```yaml\n{settings}```",
        "## Versions",
        "\n".join(f"- {package} {number}" for package, number in versions().items()),
    )
    return "\n\n".join(sections) + "\n"


def evaluation_commands(run: TrainingFolder, data_dir: Path | None) -> dict[str, str]:
    """The command that evaluates the exported model, for each provider."""
    task = ["inspect", "eval", f"rolecall/{run.recipe.cases.datasets[0]}_tas"]
    max_tokens = str(run.recipe.grpo.max_completion_tokens)
    options = ["-T", f"attempts={run.recipe.cases.attempts}", "--max-tokens", max_tokens]
    if 1 < (taught := run.recipe.cases.wordings) < WORDINGS:
        options += ["-T", f"wording={','.join(map(str, range(taught + 1, WORDINGS + 1)))}"]
    if run.recipe.cases.top_k:
        options += ["-T", f"top_k={run.recipe.cases.top_k}"]
    if data_dir:
        options += ["-T", f"data_dir={data_dir}"]
    final = run.folder("export").absolute()
    # By default vLLM needs room for the model's whole context.
    context = run.recipe.grpo.max_prompt_tokens + 2 * run.recipe.grpo.max_completion_tokens
    served = ["-M", "host=127.0.0.1", "-M", f"max_model_len={context}", "--temperature", "0"]
    models = {
        "hf": ["--model", f"hf/{final}", "-M", "do_sample=false"],
        "vllm": ["--model", f"vllm/{final}", *served],
    }
    return {name: shlex.join(task + model + options) for name, model in models.items()}


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
