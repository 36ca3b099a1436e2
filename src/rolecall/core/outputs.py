"""Writing reports, tables and figures. Only a file that rolecall wrote is ever replaced.

Such a file is known by its form, so that it stays ours when it is copied or checked out, and so
that the files of earlier releases count too.
"""

import os
import re
from pathlib import Path

from rolecall.core.errors import InputError

_REPORT_COLUMNS = ("task", "model", "run", "settings", "task_version", "state", "simulated", "log")
_AUDIT_COLUMNS = ("id", "source", "agent", "step", "quote", "cause", "agreement", "contested")
_METHODS = r"(?:The runs were made with Inspect |Scores are paired by sample )[^\n]*+"


def _keys(columns: tuple[str, ...]) -> str:
    """These keys of a JSON object, one to a line."""
    return "".join(rf'  "{column}": [^\n]*\n' for column in columns)


# A document with a line of someone's own prose in it does not match.
_FORMS = {
    ".html": r"<!doctype html>.{0,600}<title>rolecall (?:report|audit)</title>",
    ".csv": rf"table,{','.join(_REPORT_COLUMNS)},|{','.join(_AUDIT_COLUMNS)},",
    ".json": r'\[\n \{\n(?:  "table": "comparisons",\n)?'
    rf"(?:{_keys(_REPORT_COLUMNS)}|{_keys(_AUDIT_COLUMNS)})|\[\]\Z",
    ".md": r"(?:## [^\n]*\n\n(?:(?:\||!\[)[^\n]*\n)++\n(?:[^#\n][^\n]*\n\n)?)*+"
    rf"## Methods\n\n{_METHODS}\n\Z",
    ".tex": r"\\documentclass\{article\}\n(?:\\[^\n]*\n){4}\\begin\{document\}\s*"
    rf"\\section\*\{{Methods\}}\s*\\sloppy\s*{_METHODS}"
    r"(?:\s*\\begin\{(table|figure)\}.*?\\end\{\1\}|\s*\\clearpage)*+\s*\\end\{document\}\s*\Z",
    # Matplotlib names itself as the creator unless it is told not to, as we tell it.
    ".svg": r'(?!.*<metadata>).*<g id="figure_1">',
    ".pdf": r"(?!.*/Creator)%PDF.*/Producer \(Matplotlib",
}
_MOST_BYTES_READ = 2**24


def is_our_output(path: Path) -> bool:
    """Whether this is a report, a table or a figure that rolecall wrote."""
    if (form := _FORMS.get(path.suffix.lower())) is None or not path.is_file():
        return False
    try:
        with path.open(encoding="latin-1") as file:
            return re.match(form, file.read(_MOST_BYTES_READ), re.DOTALL) is not None
    except OSError:
        return False


def check_writable(path: Path) -> None:
    """Stop if writing here would fail, or destroy someone's file. Call it before paying."""
    folder = next(filter(Path.exists, path.absolute().parents))
    if not folder.is_dir():
        raise InputError(f"{path} can't be written, because {folder} is a file.")
    if path.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
        raise InputError(f"{path} can't be written: it is a folder, or you lack the permission.")
    if path.is_file() and path.stat().st_size and not is_our_output(path):
        raise InputError(
            f"{path} exists, and rolecall did not write it or it has been edited since. Choose "
            "another name, or move that file."
        )


def write_output(path: Path, content: str | bytes) -> None:
    check_writable(path)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None
