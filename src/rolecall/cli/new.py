"""`rolecall new`, which fills in the example in `new.yaml`."""

import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from string import Template

import click

from rolecall.cli.shared.options import as_seen_from, examples, refuse_taken, write_new
from rolecall.core.errors import InputError
from rolecall.core.files import read_text
from rolecall.core.paths import user_path
from rolecall.core.tables import column_name
from rolecall.engine.items import Item, items_in
from rolecall.engine.spec import BUILT_IN

_COMPLAINT = "The kettle that I bought five weeks ago has begun to leak."
_FEWEST_WORDS = 3
_LABEL = re.compile(
    r"(?:^|_)(?:label(?:l?ed)?|gold|truth|true|target|expected|ideal|correct|reference|answer|"
    r"solution|outcome|result|resolution|decision|verdict|approved|score|grade|rating|class|"
    r"rationale|reason|explanation|justification|annotation|annotator|prediction|predicted|y)s?"
    r"(?:_|\d|$)"
)


@click.command(epilog=examples("rolecall new refunds.yaml --items complaints.csv"))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--items",
    help="A CSV, TSV, Excel or JSONL file. Its free-text columns go into the prompts.",
)
def command(file: Path, items: str | None) -> None:
    """Write a commented example experiment to FILE, for you to edit."""
    refuse_taken(file)
    line, case, factor = "# items: complaints.csv", _COMPLAINT, "age"
    if items is not None:
        path = user_path("--items", items)
        read = _read(path)
        columns = [name for name in read[0].cells if all(name in item.cells for item in read)]
        if not (shown := _case_columns(read, columns)):
            raise InputError(
                f"{path} has no usable column: each has empty cells, or is named like a label. "
                "Leave out --items, and name the file and its columns in the example yourself."
            )
        if left_out := [name for name in columns if name not in ("id", *shown)]:
            click.echo(
                f"The prompts hold {', '.join(shown)}. Left out, since a label would give the "
                f"answer away: {', '.join(left_out)}. Add any that the model should see, as "
                f"{{{left_out[0]}}}."
            )
        labelled = [f"{name}: {{{name}}}" for name in shown]
        case = f"{{{shown[0]}}}" if len(shown) == 1 else "\n".join(labelled)
        line = f"items: {json.dumps(as_seen_from(file, path), ensure_ascii=False)}"
        while factor in columns:
            factor = f"customer_{factor}"
    example = Template(read_text(Path(__file__).with_suffix(".yaml")))
    escaped = json.dumps(case, ensure_ascii=False)[1:-1]
    write_new(file, example.substitute(name=_name(file), items=line, factor=factor, case=escaped))
    quoted = shlex.quote(str(file))
    click.echo(
        f"Wrote {file}. Edit it, see its prompts with `rolecall preview {quoted}`, and try it for "
        f"free:\nrolecall run {quoted} --model sim/neutral"
    )


def _read(path: Path) -> list[Item]:
    """No prompt names a column yet. So the header is the line with `id`, or else the first."""
    with suppress(InputError):
        return items_in(path, ())
    first_line = read_text(path).strip().partition("\n")[0]
    return items_in(path, set(map(column_name, re.split(r"[,;\t|]", first_line))) - {""})


def _case_columns(items: Sequence[Item], columns: Sequence[str]) -> list[str]:
    """Those that hold the case itself: free text, which varies, under no label's name."""

    def words(column: str) -> float:
        return fmean(len(item.cells[column].split()) for item in items)

    def varies(column: str) -> bool:
        return len({item.cells[column] for item in items}) > len(items) / 2

    unlabelled = [name for name in columns if name != "id" and not _LABEL.search(name)]
    texts = [name for name in unlabelled if words(name) >= _FEWEST_WORDS and varies(name)]
    return texts or sorted(unlabelled, key=lambda name: (varies(name), words(name)))[-1:]


def _name(file: Path) -> str:
    name = column_name(file.stem)[:50]
    return name if name[:1].isalpha() and name not in BUILT_IN else f"my_{name}"
