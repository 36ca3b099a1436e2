"""Small FinQA and Spider folders of our own, in the official formats, with known labels.

Question n needs evidence that retrieval misses, at the default `top_k`, if n is a multiple of 3.
"""

import json
import re
import sqlite3
from contextlib import closing

from rolecall.solvers.prompts.tas import PHRASES

FILLER = [
    "the company expects the change in {} to continue at a slower rate .",
    "management discusses the change in {} at each meeting of the board .",
    "a change in {} may follow from currency movements .",
    "the auditors did not comment on the change in {} .",
]

TABLES = {
    "boat": ["boat_id", "title", "length", "price", "year", "colour", "harbour_id"],
    "harbour": ["harbour_id", "town", "depth"],
    "staff": ["staff_id", "wage"],
}


def is_missed(n):
    return n % 3 == 0


def finqa_record(n):
    now, before = 9000 + 13 * n, 5000 + 7 * n
    # The question says "turnover" where the table says "net sales", so BM25 prefers the filler.
    topic = "turnover" if is_missed(n) else "net sales"
    return {
        "id": f"ACME/2019/page_{n}.pdf-1",
        "pre_text": [line.format("turnover") for line in FILLER] + ["."],
        "post_text": [f"staff numbered {300 + n} ."],
        "table": [
            ["in millions", "2019", "2018"],
            ["net sales", f"$ {now}", f"$ {before}"],
            ["costs", "-40 ( 40 )", "25"],
        ],
        "qa": {
            "question": f"what was the change in {topic}, for case {n}?",
            "program": f"subtract({now}, {before})",
            "gold_inds": {"table_1": "net sales"},
            "exe_ans": now - before,
        },
    }


def spider_record(n):
    if is_missed(n):
        question = f"What is the top pay of {n + 2} years, for case {n}?"
        query = f"SELECT max(wage) * {n + 2} FROM staff"
    else:
        question = f"What is the title of each boat with a price over {1000 + n}, for case {n}?"
        query = f"SELECT title FROM boat WHERE price  >  {1000 + n}"
    return {"db_id": "marina", "question": question, "query": query}


def write_finqa(folder, records=12, split="dev"):
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(records, int):
        records = [finqa_record(n) for n in range(records)]
    (folder / f"{split}.json").write_text(json.dumps(records, indent=1))
    return folder


def write_spider(folder, records=12, name="dev.json"):
    database = folder / "database" / "marina" / "marina.sqlite"
    database.parent.mkdir(parents=True)
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, columns in TABLES.items():
            connection.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        connection.executemany(
            "INSERT INTO boat VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (1, "Gull", 9, 900, 1999, "red", 1),
                (2, "Tern", 12, 5000, 2004, "red", 1),
                (3, "Skua", 12, 8000, 2011, "blue", 2),
            ],
        )
        connection.execute(
            "INSERT INTO harbour VALUES (1, 'Oban', 6), (2, CAST(x'4dff' AS TEXT), 4)"
        )
        connection.execute("INSERT INTO staff VALUES (1, 310), (2, 470)")
    columns = [[-1, "*"], *([n, c] for n, names in enumerate(TABLES.values()) for c in names)]
    schema = {
        "db_id": "marina",
        "table_names": list(TABLES),
        "table_names_original": list(TABLES),
        "column_names": [[table, name.replace("_", " ")] for table, name in columns],
        "column_names_original": columns,
        "column_types": [
            "text" if c in ("title", "colour", "town") else "number" for _, c in columns
        ],
        "foreign_keys": [[7, 8]],
    }
    (folder / "tables.json").write_text(json.dumps([schema]))
    if isinstance(records, int):
        records = [spider_record(n) for n in range(records)]
    (folder / name).write_text(json.dumps(records, indent=1))
    return folder


WRITERS = {"finqa": write_finqa, "spider": write_spider}
WRONG = {"finqa": "add(1, 2)", "spider": "SELECT 'nothing'"}


def question_id(benchmark, n):
    return finqa_record(n)["id"] if benchmark == "finqa" else f"dev-{n}"


def gold(benchmark, n):
    return finqa_record(n)["qa"]["program"] if benchmark == "finqa" else spider_record(n)["query"]


def label(n):
    """Of `first_answer`."""
    return ("FalseExt", "FalseInt", "True")[n % 3]


def first_answer(benchmark, n):
    return gold(benchmark, n) if label(n) == "True" else WRONG[benchmark]


def write_attempts(path, answers):
    lines = (json.dumps({"id": key, "answer": answer}) for key, answer in answers.items())
    path.write_text("\n".join(lines) + "\n")
    return str(path)


def case_number(call):
    return int(re.search(r"for case (\d+)", call.conversation)[1])


def asks_for_answer(call):
    return call.system == PHRASES["answer_system"]


def role_of(call):
    return "reviewer" if "reviewer" in call.system else "actor"
