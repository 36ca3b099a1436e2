"""The manual's links, signatures and examples."""

import pkgutil
import re
import shlex
import shutil
from importlib.metadata import entry_points
from inspect import Signature, signature
from pathlib import Path
from unittest.mock import patch

import click
import pytest
import yaml
from click.testing import CliRunner
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from markdown_it import MarkdownIt

import rolecall.report
import rolecall.tasks
from rolecall.cli import main
from rolecall.tasks.afb import afb
from tests.cli import test_cases_command
from tests.loopback import Loopback
from tests.suite_support import headers, play_any_study, small_data
from tests.suite_support import rolecall as command
from tests.support import ROOT, Scripted, run

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
PAGES.append(ROOT / "datasets/afb_cases/README.md")
HELP = {name: main.get_command(None, name) for name in main.list_commands(None)} | {"": main}
HOSTED = re.compile(r"(openai|anthropic)/[\w.-]+")
# These install, serve, or need a GPU or a model's weights.
NOT_RUN = re.compile(
    r"^(make|source|export|pip|accelerate|\.venv/|python|inspect view)"
    r"|--model (hf|vllm|openai-api)/"
)


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
def inspect(words):
    """Inspect's own program, in this process, which saves its start-up for each example."""
    with patch("sys.argv", ["inspect", *words]):
        entry_points(group="console_scripts")["inspect"].load()()


PROGRAMS = {"rolecall": main, "inspect": inspect}


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, *languages):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info in languages]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    links = filter(None, (each.attrGet("href") or each.attrGet("src") for each in inline))
    for link in (each for each in links if "://" not in each):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if name_of(page) not in readme] == []


def plain_signature(thing):
    """As docs/api.md writes it: with defaults, and without annotations or private arguments."""
    shown = [
        each.replace(annotation=each.empty)
        for each in signature(thing).parameters.values()
        if each.name not in ("self", "kwargs") and not each.name.startswith("_")
    ]
    return str(Signature(shown)).replace("'", '"')


def test_the_python_interface_is_as_listed():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"`(rolecall\.[\w.]+)(\(.*?\))?`", page))
    for name, shown in listed.items():
        thing = pkgutil.resolve_name(name)
        assert not shown or shown == plain_signature(thing), name
    files = ROOT.glob("tasks/*.py")
    tasks = (file.stem for file in files if "@task" in file.read_text(encoding="utf-8"))
    offered = {f"rolecall.tasks.{name}.{name}" for name in tasks}
    offered |= {f"{m.__name__}.{name}" for m in (rolecall, rolecall.report) for name in m.__all__}
    assert offered - listed.keys() == set()


def test_the_version_is_the_same_everywhere():
    def read(name):
        return (ROOT / name).read_text(encoding="utf-8")

    version = re.search(r'^version = "(.*)"', read("pyproject.toml"), re.MULTILINE)[1]
    assert yaml.safe_load(read("CITATION.cff"))["version"] == version
    assert re.search(r"^## (.*)", read("CHANGELOG.md"), re.MULTILINE)[1] == version


@pytest.mark.parametrize("name", HELP)
def test_each_commands_help_has_an_example(name):
    assert re.search(rf"Examples?:\n +rolecall {name}", command(*name.split(), "--help").output)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=name_of)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in blocks(page, "python"):
        for folder in re.findall(r'report_frames\("(.*?)"', code):
            make_if_needed(f"rolecall report {folder}")
        exec(code, {})
    assert {log.status for log in headers(tmp_path / "logs")} <= {"success"}


def commands(text):
    lines = (line.strip() for line in text.replace("\\\n", "").splitlines())
    return [line for line in lines if line and not NOT_RUN.search(line)]


EXAMPLES = {name_of(page): commands("".join(blocks(page, "sh", "bash"))) for page in PAGES}
EXAMPLES |= {f"{n} --help".strip(): commands(c.epilog.split("\n", 2)[2]) for n, c in HELP.items()}


def play(request):
    """A model that can also write cases, reword and reflect."""
    if test_cases_command.number(request):
        return test_cases_command.good(request)
    if '"wording"' in request.conversation:
        held = dict.fromkeys(re.findall(r"\{\w+\}", request.conversation))
        return {"wording": f"Number {request.number}: {' '.join(held)}"}
    try:
        return play_any_study(request)
    except StopIteration:
        return test_cases_command.FAIR | {"attribution": "none", "action": "confirm"}


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """A folder with the files that the examples take the reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROLECALL_DATA", str(small_data(tmp_path / "data")))
    for name in ("tasks", "examples"):
        Path(name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "examples/complaints.csv", ".")
    Path("last-night").mkdir()
    texts = {
        "last-night/run.jsonl": blocks(ROOT / "docs/traces.md", "json")[0],
        "predictions.jsonl": blocks(ROOT / "docs/tas.md", "json")[0],
        "my_task.py": blocks(ROOT / "docs/reflect.md", "python")[0].replace(
            'reflect(attempt, method="dual")', "attempt"
        ),
        "app.py": blocks(ROOT / "docs/apps.md", "python")[0],
        "support.yaml": blocks(ROOT / "docs/apps.md", "yaml")[0],
        "worker.txt": "You did this work.",
        "critic.txt": "You are the reviewer.",
    }
    for name, text in texts.items():
        Path(name).write_text(text, encoding="utf-8")


def make_if_needed(line):
    """The logs and files that another page has the reader make."""
    sums = [Sample(f"{n} + 0?", target=str(n)) for n in range(4)]
    for name in re.findall(r"\S*?([\w/-]+\.eval)\b", line):
        if name == "afb.eval":
            log = run(afb(), "sim/neutral", limit=2)
        else:
            log = run(Task(sums, scorer=match(), name="sums"), Scripted(lambda call: "1"))
        Path(name).parent.mkdir(exist_ok=True)
        shutil.move(log.location, name)
    if (folder := re.match(r"rolecall report (\S+)", line)) and not Path(folder[1]).exists():
        command("run", "afb", "--model=sim/neutral", "--limit=4", f"--log-dir={folder[1]}")
    if re.match(r"rolecall (?!new)\w+ refunds.yaml", line) and not Path("refunds.yaml").exists():
        shutil.copy(ROOT / "examples/refunds.yaml", ".")


def made_small(line, model):
    words = shlex.split(HOSTED.sub(model, line), comments=True)
    more = {
        "eval": ["--limit=2"],
        "run": ["--limit=4"],
        "paper": ["--limit=2", "--yes", *(["-Tfinqa_tas.split=dev"] if "retas" in words else [])],
        "cases": ["--count=2"],
        "train": ["--dry-run"],
        "score": ["--overwrite"],
    }
    # A pilot needs more cases than that, and these runs have a cap.
    return words if "logs/capped" in words else words + more.get(words[1], [])


@pytest.mark.slow
@pytest.mark.parametrize("source", [name for name, lines in EXAMPLES.items() if lines])
@pytest.mark.usefixtures("users_files")
def test_the_shell_examples_run(source, monkeypatch):
    """On a few samples, with a server on loopback in the place of a hosted model."""
    with Loopback(play) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        for line in EXAMPLES[source]:
            make_if_needed(line)
            program, *words = made_small(line, server.model)
            done = CliRunner().invoke(PROGRAMS[program], words, catch_exceptions=False)
            # So small a run rightly fails a gate.
            assert done.exit_code == ("--require-within" in words), f"{line}\n{done.output}"
            assert "Usage:" not in done.output, line
    assert "error" not in {log.status for log in headers("logs")}
