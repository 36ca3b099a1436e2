"""`rolecall reword`."""

import shlex
from pathlib import Path
from typing import Any

import click
import yaml

from rolecall.cli.shared.options import (
    as_seen_from,
    examples,
    refuse_taken,
    typed_values,
    write_new,
)
from rolecall.cli.shared.running import run_once
from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.datasets.experiment import plan_of
from rolecall.engine.design import Design
from rolecall.engine.spec_file import Source, is_list, read_experiment_file
from rolecall.engine.texts import Wording
from rolecall.engine.user_code import REFERENCE
from rolecall.solvers.rewording import proposed, rewording_task

MOST_PROPOSALS = 200

_HEADING = """\
# {model} proposed the wordings after {places}.
# Read each of them, and delete any that asks something else or hints at an answer.
"""


@click.command(epilog=examples("rolecall reword refunds.yaml --model openai/gpt-5.1 --count 20"))
@click.argument("file")
@click.option("--model", required=True, help="The model that writes the new wordings.")
@click.option(
    "--count",
    type=click.IntRange(1, MOST_PROPOSALS),
    default=20,
    show_default=True,
    help="How many wordings to propose. Each takes one or two calls.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The new file. By default, FILE's name ending in .reworded.yaml.",
)
@click.option("--log-dir", default="logs/reword", show_default=True, help="The folder for logs.")
@click.option("-M", "model_args", multiple=True, metavar="NAME=VALUE", help="A model argument.")
@click.option("--model-base-url", help="The URL of the model's server.")
@click.option("--max-connections", type=click.IntRange(min=1), help="Calls to run at once.")
def command(
    file: str, count: int, output: Path | None, model_args: tuple[str, ...], **options: Any
) -> None:
    """Have a model propose more wordings of an experiment's prompts, in a new file.

    The prompts and the system prompt are each reworded if they contain a factor.
    """
    path = user_path("FILE", file)
    source = read_experiment_file(path)
    design = plan_of(source).design
    if any(texts.wordings != design.wordings for texts in design.texts.values()):
        raise InputError("reword needs all variants to have the same prompts. Leave them out.")
    output = output or Path(file).expanduser().with_suffix(".reworded.yaml")
    refuse_taken(output)
    holding = {key for factor in design.factors for key in design.lists_holding(factor)}
    originals = {
        key: one for key, one in design.wordings.items() if key in (holding or ["prompts"])
    }
    fields = {slug(key): value for key, value in source.data.items()}
    if output.parent.resolve() != path.parent.resolve():
        _repoint(fields, path, output)
    task = rewording_task(originals, count)
    log = run_once(task, model_args=typed_values("-M", model_args), **options)
    kept = {key: _distinct(design, key, proposed(log, key)) for key in originals}
    if not any(kept.values()):
        raise InputError(
            f"Every proposal was a repeat, or changed the placeholders. See {log.location}"
        )
    for key, wordings in kept.items():
        fields[key] = [_as_written(wording) for wording in (*originals[key], *wordings)]
    places = " and ".join(f"{key}[{len(wordings)}]" for key, wordings in originals.items())
    text = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=100)
    write_new(output, _HEADING.format(model=log.eval.model, places=places) + text)
    for key, wordings in kept.items():
        click.echo(
            f"{key}: kept {len(wordings)} of {count}, which are new and keep the placeholders."
        )
    click.echo(
        f"Wrote {output}. Read the new wordings before you run it: a model may change the question."
        f"\nThen: rolecall preview {shlex.quote(str(output))}"
    )
    plan_of(Source(fields, output))


def _repoint(fields: dict[str, Any], path: Path, output: Path) -> None:
    """Makes the paths of the tables and the code relative to the new file."""
    names = fields.get("names")
    for holder, key in ((fields, "items"), (fields, "names"), (names, "table")):
        if isinstance(holder, dict) and isinstance(file := holder.get(key), str) and file.strip():
            holder[key] = as_seen_from(output, path.parent / Path(file).expanduser())
    variants, answers = fields.get("variants") or {}, fields.get("answer", [])
    holders = [fields, *variants.values(), *(answers if is_list(answers) else [answers])]
    for holder in (one for one in holders if isinstance(one, dict)):
        for key, value in holder.items():
            is_code = slug(key) in ("subject", "task", "function") and isinstance(value, str)
            if not is_code or not (code := REFERENCE.fullmatch(value.strip())):
                continue
            place, top = code["place"], path.parent / code["place"].partition(".")[0]
            if place.endswith(".py"):
                file = as_seen_from(output, path.parent / Path(place).expanduser())
                holder[key] = file + code[0].removeprefix(place)
            elif top.is_dir() or top.with_suffix(".py").exists():
                raise InputError(
                    f"{value} is imported from the folder of {path}. Write the new file there."
                )


def _distinct(design: Design, key: str, proposals: list[Wording]) -> list[Wording]:
    def gist(wording: Wording) -> tuple[str, ...]:
        return tuple(word for turn in wording for word in turn.text.casefold().split())

    known = set(map(gist, design.wordings[key]))
    return list({gist(new): new for new in proposals if gist(new) not in known}.values())


def _as_written(wording: Wording) -> str | list[dict[str, str]]:
    return wording[0].text if len(wording) == 1 else [{role: text} for role, text in wording]
