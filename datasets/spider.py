"""Spider (Yu et al. 2018, CC BY-SA 4.0), from its official JSON files and databases."""

import re
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel, model_validator

from rolecall.core.arguments import one_of
from rolecall.core.errors import InputError
from rolecall.core.files import toml_beside
from rolecall.core.json_rows import read_json_rows
from rolecall.core.tas.problem import SchemaColumn, Split
from rolecall.core.tas.sql import QueryError, as_run, run_query
from rolecall.datasets.downloads import Download, cache_folder, fetch, file_in, local_folder

FILES = {"train": "train_spider.json", "dev": "dev.json"}
DOWNLOAD = Download(**toml_beside(__file__, "downloads")["spider"])

_ROOT = "spider_data"
_UNPACKED = re.compile(
    rf"{_ROOT}/(?:(?:dev|train_spider|tables)\.json|database/[^/]+/[^/]+\.sqlite)"
)


class _Question(BaseModel):
    db_id: str
    question: str
    query: str


class _Schema(BaseModel):
    db_id: str
    table_names: list[str]
    table_names_original: list[str]
    column_names: list[tuple[int, str]]
    column_names_original: list[tuple[int, str]]
    column_types: list[str]
    foreign_keys: list[tuple[int, int]]

    @model_validator(mode="after")
    def _consistent(self) -> "_Schema":
        tables, columns = len(self.table_names_original), len(self.column_names_original)
        if (
            len(self.table_names) != tables
            or min(len(self.column_names), len(self.column_types)) < columns
            or any(table >= tables for table, _ in self.column_names_original)
            or any(not 0 <= column < columns for key in self.foreign_keys for column in key)
        ):
            raise ValueError("its lists of tables, columns and keys don't fit each other")
        return self


def load_spider(split: object = "dev", data_dir: object = None) -> Split:
    from rolecall.core.tas.spider import SpiderProblem  # It needs sqlglot, which is slow to import.

    name = one_of("split", split, FILES)
    path = file_in(local_folder("spider", data_dir) or _download(), FILES[name], ("spider", _ROOT))
    schemas = (row.parse(_Schema) for row in read_json_rows(file_in(path.parent, "tables.json")))
    corpora = {schema.db_id: _columns(schema) for schema in schemas}
    loaded = Split(path)
    # Most queries are the gold of two questions.
    reads_of = cache(lambda database, query: run_query(database, as_run(query)).reads)
    for position, row in enumerate(read_json_rows(path)):
        record, question_id = row.parse(_Question), f"{name}-{position}"
        database = path.parent / "database" / record.db_id / f"{record.db_id}.sqlite"
        if record.db_id not in corpora or not database.is_file():
            loaded.skipped[question_id] = "the database is missing"
            continue
        try:
            reads = reads_of(database, record.query)
        except QueryError:
            loaded.skipped[question_id] = "the gold query fails"
            continue
        corpus = corpora[record.db_id]
        needs = _needs(record.query, reads, corpus)
        problem = SpiderProblem(question_id, record.question, record.query, corpus, needs, database)
        if needs and all(needs):
            loaded.problems.append(problem)
        else:
            loaded.skipped[question_id] = "the gold query does not fit tables.json"
    return loaded.announced()


def _columns(schema: _Schema) -> tuple[SchemaColumn, ...]:
    tables, columns = schema.table_names_original, schema.column_names_original
    targets = {key: columns[target] for key, target in schema.foreign_keys}
    pieces = []
    for index, (table, name) in enumerate(columns):
        if table < 0 or tables[table] == "sqlite_sequence":
            continue
        kind = schema.column_types[index]
        if index in targets:
            kind += f", refers to {tables[targets[index][0]]}.{targets[index][1]}"
        pieces.append(
            SchemaColumn(
                id=f"{tables[table]}.{name}".lower(),
                text=f"{_quoted(tables[table])}.{_quoted(name)} ({kind})",
                keywords=f"{schema.table_names[table]} {schema.column_names[index][1]}",
                table=tables[table],
                name=name,
            )
        )
    return tuple(pieces)


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f'"{name}"'


def _needs(
    gold: str, reads: Sequence[tuple[str, str]], corpus: Sequence[SchemaColumn]
) -> tuple[frozenset[str], ...]:
    """Each column that the gold names, and any one column of a table of which it names none."""
    named = {
        (table.lower(), column.lower())
        for table, column in reads
        # `SELECT *` reads columns that nobody has to know.
        if column and re.search(rf"(?<!\w){re.escape(column.lower())}(?!\w)", gold.lower())
    }
    bare = {table.lower() for table, _ in reads} - {table for table, _ in named}
    ids = {piece.id for piece in corpus}
    return (
        *(frozenset({f"{table}.{column}"} & ids) for table, column in sorted(named)),
        *(frozenset(p.id for p in corpus if p.table.lower() == table) for table in sorted(bare)),
    )


def _download() -> Path:
    downloads = cache_folder("spider")
    folder = downloads / _ROOT
    if folder.is_dir():
        return folder
    archive = fetch(DOWNLOAD, downloads, then="unzip it to get the folder spider_data")
    try:
        # Unpacked aside and then renamed, so that the folder is whole if it is there.
        with tempfile.TemporaryDirectory(dir=downloads) as aside, zipfile.ZipFile(archive) as files:
            needed = [name for name in files.namelist() if _UNPACKED.fullmatch(name)]
            files.extractall(aside, needed)
            (Path(aside) / _ROOT).rename(folder)
    except OSError as error:
        if not folder.is_dir():  # Else another run was quicker.
            raise InputError(
                f"{archive} could not be unpacked: {error.strerror}. Unzip it by hand, and name "
                "the folder spider_data with -T data_dir=FOLDER."
            ) from None
    archive.unlink(missing_ok=True)
    return folder
