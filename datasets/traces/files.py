"""Opening files of traces."""

from pathlib import Path

from inspect_ai.log import EvalLog

from rolecall.core.errors import InputError
from rolecall.core.files import first_character
from rolecall.core.json_rows import read_json_rows
from rolecall.datasets.traces import inspect_logs
from rolecall.datasets.traces.inspect_logs import replaced_logs

__all__ = ["read_log", "replaced_logs"]


def read_log(path: Path) -> EvalLog:
    if first_character(path, inspect_logs.MAX_UNPACKED_BYTES) != "{":
        return inspect_logs.log_from_zip(path)
    row = next(read_json_rows(path))
    if not inspect_logs.is_log(row.data):
        raise InputError(f"{path} is not an Inspect log.")
    return inspect_logs.log_from_json(row)
