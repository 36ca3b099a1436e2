"""A relative path in a program that has changed its directory since it loaded rolecall."""

import shutil

import pytest

from tests.support import ROOT, Scripted, run


@pytest.mark.parametrize("task", ["rolecall/afb", "tasks/afb.py", "tasks/afb.py@afb", "afb.py"])
def test_a_path_is_relative_to_the_programs_current_directory(task, tmp_path, monkeypatch):
    for folder in ("old", "new/tasks", "new"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "actor.txt").write_text(f"You work in {folder}.", encoding="utf-8")
        shutil.copy(ROOT / "tasks/afb.py", tmp_path / folder)
        monkeypatch.chdir(tmp_path / folder)
    model = Scripted({"attribution": "external"})
    run(task, model, limit=1, task_args={"actor_prompt": "actor.txt"})
    assert {call.system for call in model.calls if "You work" in call.system} == {
        "You work in new."
    }
