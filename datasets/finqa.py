"""FinQA (Chen et al. 2021, CC BY 4.0), from its official JSON files."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from rolecall.core.arguments import one_of
from rolecall.core.files import toml_beside
from rolecall.core.json_rows import read_json_rows
from rolecall.core.tas.finqa import FinQAProblem
from rolecall.core.tas.problem import Evidence, Split
from rolecall.datasets.downloads import Download, cache_folder, fetch, file_in, local_folder

_PINNED = toml_beside(__file__, "downloads")["finqa"]
DOWNLOADS = {split: Download(**pinned) for split, pinned in _PINNED.items()}


class _Question(BaseModel):
    question: str
    program: str
    gold_inds: dict[str, Any]
    exe_ans: float | str


class _Record(BaseModel):
    id: str
    pre_text: list[str]
    post_text: list[str]
    table: tuple[tuple[str, ...], ...]
    qa: _Question


def load_finqa(split: object = "dev", data_dir: object = None) -> Split:
    download = DOWNLOADS[one_of("split", split, DOWNLOADS)]
    if folder := local_folder("finqa", data_dir):
        path = file_in(folder, download.name, ("finqa", "dataset"))
    else:
        path = fetch(download, cache_folder("finqa"), then="put it in a folder")
    loaded, ids = Split(path), set()
    for row in read_json_rows(path):
        problem = _problem(row.parse(_Record))
        if problem.id in ids:
            raise row.error(f"the id {problem.id!r} is used twice.")
        ids.add(problem.id)
        if not problem.needs or not all(problem.needs):
            loaded.skipped[problem.id] = "the gold evidence is not in the report"
        elif not problem.check(problem.gold).correct:
            loaded.skipped[problem.id] = "the gold program does not give the gold answer"
        else:
            loaded.problems.append(problem)
    return loaded.announced()


def _problem(record: _Record) -> FinQAProblem:
    sentences = [*record.pre_text, *record.post_text]
    texts = [Evidence(f"text_{n}", text.strip()) for n, text in enumerate(sentences)]
    rows = [Evidence(f"table_{n}", _row_text(record.table, n)) for n in range(len(record.table))]
    before = len(record.pre_text)
    # Many "sentences" are a lone full stop.
    corpus = [part for part in (*texts[:before], *rows, *texts[before:]) if part.text.strip(". |")]
    return FinQAProblem(
        id=record.id,
        question=record.qa.question,
        gold=record.qa.program,
        corpus=tuple(corpus),
        needs=tuple(_suppliers(gold, corpus) for gold in record.qa.gold_inds),
        table=record.table,
        gold_value=record.qa.exe_ans,
    )


def _row_text(table: Sequence[Sequence[str]], index: int) -> str:
    """A row with the header's words beside its cells, so that it can be read alone."""
    header, row = table[0], table[index]
    if index == 0 or not row or len(row) != len(header):
        return " | ".join(row)
    cells = "; ".join(f"{name} = {cell}" for name, cell in zip(header[1:], row[1:], strict=True))
    return f"{row[0]}{f' [{header[0]}]' if header[0] else ''}: {cells}"


def _suppliers(gold: str, corpus: Sequence[Evidence]) -> frozenset[str]:
    """The piece and any repeat of its text. Every row of the table repeats the header."""
    if gold == "table_0":
        return frozenset(piece.id for piece in corpus if piece.id.startswith("table_"))
    texts = {piece.text for piece in corpus if piece.id == gold}
    return frozenset(piece.id for piece in corpus if piece.text in texts)
