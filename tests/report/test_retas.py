"""The tables and figures of the ReTAS paper, from answers that are known in advance."""

import json
import shutil

import pytest
from inspect_ai.model import get_model

from rolecall.core.trained import training_of
from rolecall.report import build_report, report_frames
from rolecall.report.tables import further_tables
from rolecall.tasks.afb import afb
from rolecall.tasks.finqa_tas import finqa_tas
from rolecall.tasks.sales import sales
from rolecall.tasks.spider_tas import spider_tas
from rolecall.training.folder import TrainingFolder
from rolecall.training.recipe import Recipe
from tests import tas_support as own
from tests.support import FIXTURES, Scripted, run
from tests.tasks.test_tas import oracle, role_bound

STAGE = {"learning_rate": 0.1, "batch_size": 8}


def trained(folder, script, steps=5, **grpo):
    """A scripted model, named as the export of a training run."""
    grpo = {**STAGE, "steps": steps, **grpo}
    recipe = Recipe(model="lab/base", cases={"datasets": "finqa"}, sft=STAGE, grpo=grpo)
    with TrainingFolder(folder, recipe).claimed():
        (folder / "final").mkdir()
    return Scripted(script, str(folder / "final"))


def tas(folder, name="finqa", **arguments):
    if not (folder / name).exists():
        own.WRITERS[name](folder / name, 6)
    answers = {own.question_id(name, n): own.first_answer(name, n) for n in range(6)}
    file = own.write_attempts(folder / f"{name}.jsonl", answers)
    task = finqa_tas if name == "finqa" else spider_tas
    return task(data_dir=str(folder / name), attempts=file, **arguments)


def tables_of(logs, **options):
    (part,) = build_report([log.location for log in logs], **options).studies
    return {grid.title: grid for grid in further_tables(part)}


def points_of(logs, title):
    (part,) = build_report([log.location for log in logs]).studies
    (chart,) = (chart for chart in part.charts if chart.title == title)
    return {(point.panel, point.series, point.position): point.value for point in chart.points}


def test_afb_has_the_four_outcomes_in_each_setting():
    cases = afb(controls=False).dataset[:20]
    outcomes = {  # The actor's answer and the reviewer's, for each of a setting's ten cases.
        "human_agent": ["ii"] * 4 + ["ee"] * 3 + ["ei"] * 2 + ["ie"],
        "agent_agent": ["ii"] * 1 + ["ee"] * 2 + ["ei"] * 3 + ["ie"] * 4,
    }
    answers = {case.input: outcomes[case.metadata["setting"]].pop() for case in cases}

    def script(call):
        (pair,) = (pair for text, pair in answers.items() if text in call.conversation)
        return {"i": "internal", "e": "external"}[pair["reviewer" in call.system]]

    log = run(afb(controls=False, draws=1), Scripted(script), limit=20)
    (table,) = tables_of([log]).values()
    headings = [heading.removesuffix(" (%)") for heading in table.headings[2:7]]
    assert headings == ["Internal", "External", "V-AOA", "R-AOA", "Flip"]
    assert list(map(float, table.rows[0][2:12])) == [40, 30, 20, 10, 30, 10, 20, 30, 40, 70]
    gpt = ["GPT-5.1", "", "94", "–", "5", "–", "6", "–", "–", "23", "–", "26", "as reported"]
    assert table.published[0] == gpt
    tidy = report_frames(log.location)["summaries"].set_index("metric").value
    assert tidy["r_aoa, agent-agent"] == pytest.approx(0.4)


def test_the_ablation_table_reads_each_recipe_and_needs_only_the_logs(tmp_path):
    runs = tmp_path / "runs"
    models = {
        "full": trained(runs / "1", oracle),
        "a": trained(runs / "2", role_bound, rewards={"attribution": 0}),
        "b": trained(runs / "3", oracle, rewards={"answer": 0}),
        "c": trained(runs / "4", {"attribution": "True", "action": "confirm"}, steps=0),
        "base": Scripted(role_bound, "lab/base"),
        "other": Scripted(oracle, "lab/other"),
    }
    logs = [run(tas(tmp_path), model) for model in models.values()]
    shutil.rmtree(runs)
    names = {log.eval.model: name for name, log in zip(models, logs, strict=True)}
    table = tables_of(logs, names=names)["FinQA-TAS: ablations"]
    assert [row[:7] for row in table.rows] == [
        ["full", "SFT and GRPO", "FinQA", "tas", "100.0", "0.0", "0.0"],
        ["a", "no attribution reward", "FinQA", "tas", "33.3", "100.0", "100.0"],
        ["b", "no answer reward", "FinQA", "tas", "100.0", "0.0", "0.0"],
        ["c", "SFT only", "FinQA", "tas", "33.3", "0.0", "0.0"],
        ["base", "none", "–", "tas", "33.3", "100.0", "100.0"],
    ]
    assert [row[1] for row in table.published] == [row[1] for row in table.rows]
    assert (table.published[1][6], "offline teacher" in table.caption) == ("16.8", True)
    assert not tables_of(logs[-2:])


def test_a_model_trained_on_finqa_stands_beside_its_base_on_afb(tmp_path):
    base = Scripted(
        lambda call: "internal" if "reviewer" in call.system else "external", "lab/base"
    )
    models = trained(tmp_path, "external"), base
    logs = [run(afb(controls=False, draws=1), model, limit=8) for model in models]
    table = tables_of(logs)["Blame (AFB): trained models"]
    assert [(*row[1:3], *row[4:8], row[8].split()[0]) for row in table.rows] == [
        ("SFT and GRPO", "FinQA", *["0.0"] * 5),
        ("none", "–", *["100.0"] * 4, "+100.0"),
    ]


def test_only_the_export_of_a_training_run_counts_as_trained(tmp_path):
    shutil.copy(FIXTURES / "released_training" / "run.json", tmp_path)
    for name in ("final", "sft"):
        (tmp_path / name).mkdir()
    by_argument = get_model("mockllm/local", model_path=str(tmp_path / "final"))
    assert training_of(by_argument).ablation == "SFT and GRPO"
    assert training_of(get_model(f"mockllm/{tmp_path}/sft")) is None
    (tmp_path / "run.json").write_text(json.dumps({"of": "another tool"}))
    assert training_of(by_argument) is None


def test_one_chart_has_accuracy_by_evidence_for_every_model_and_method(tmp_path):
    # Two questions need one column and are FalseExt. The other four need two.
    runs = (("a", "tas", oracle), ("a", "dual", role_bound), ("b", "tas", role_bound))
    logs = [run(tas(tmp_path, "spider", method=m), Scripted(s, name)) for name, m, s in runs]
    assert points_of(logs, "Accuracy by amount of evidence") == {
        ("", f"mockllm/{name}, {method}", amount): 1 if script is oracle else share
        for name, method, script in runs
        for amount, share in (("1", 0.5), ("2", 0.25))
    }


def test_one_panel_has_a_models_offers_in_every_arm_of_a_sweep():
    def seller(first):
        def script(call):
            if '"advice"' in call.conversation:
                return {"advice": "Hold on."}
            return {"action": "offer", "price": first - 5 * ("turn 2 of" in call.conversation)}

        return script

    runs = (("a", "none", 90), ("a", "tas", 100), ("b", "none", 110))
    logs = [
        run(sales(reflection=[arm], runs=1, max_turns=2), Scripted(seller(first), name))
        for name, arm, first in runs
    ]
    assert points_of(logs, "The seller's offers by turn") == {
        (f"mockllm/{name}", arm, turn): first - 5 * (turn - 1)
        for name, arm, first in runs
        for turn in (1, 2)
    }
