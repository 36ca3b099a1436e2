"""Running a query that may be anything: read-only, and within limits of time and memory."""

import atexit
import marshal
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SqlRow = tuple[Any, ...]

TIME_LIMIT_SECONDS = 5.0
MAX_QUERY_CHARACTERS = 100_000
MAX_RUNNING = 8

_THIS_YEAR = re.compile(r"YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)\s*", re.IGNORECASE)


class QueryError(Exception):
    """A query is invalid, forbidden or over a limit."""


@dataclass(frozen=True)
class QueryResult:
    rows: list[SqlRow]
    reads: list[tuple[str, str]]
    """Each (table, column) that SQLite resolved. The column is empty where only rows count."""


class _Worker:
    """A child process that runs one query at a time."""

    def __init__(self) -> None:
        script = Path(__file__).with_name("sql_worker.py")
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", str(script)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        if self._receive() is None:
            self.close()
            raise RuntimeError(f"{sys.executable} could not start {script}.")

    def request(self, uri: str, query: str, seconds: float) -> Any:
        """The reply, or None if the process ended first."""
        assert self.process.stdin
        self.process.stdin.write(marshal.dumps((uri, query, seconds)))
        self.process.stdin.flush()
        return self._receive()

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError, ValueError):
            self.process.communicate()

    def _receive(self) -> Any:
        assert self.process.stdout
        size = int.from_bytes(self.process.stdout.read(8))
        return marshal.loads(self.process.stdout.read(size)) if size else None


_idle: list[_Worker] = []
_slots = threading.BoundedSemaphore(MAX_RUNNING)


def as_run(query: str) -> str:
    """A query with Spider's official repairs, which it makes inside strings too."""
    closed_up = query.replace("> =", ">=").replace("< =", "<=").replace("! =", "!=")
    return _THIS_YEAR.sub("2020", closed_up)


def run_query(database: Path, query: str) -> QueryResult:
    """The result of one SELECT, or `QueryError`. Threads may call this at once."""
    if len(query) > MAX_QUERY_CHARACTERS:
        raise QueryError("the query is too long")
    # `immutable` keeps SQLite from making journal files beside the database.
    uri = f"{database.absolute().as_uri()}?mode=ro&immutable=1"
    with _slots:
        worker, reply = _free_worker(), None
        started = time.monotonic()
        try:
            reply = worker.request(uri, query, TIME_LIMIT_SECONDS)
        finally:
            if reply is None:
                worker.close()
            else:
                _idle.append(worker)
    if reply is None:
        if time.monotonic() - started < TIME_LIMIT_SECONDS:  # No fault of the query's.
            raise RuntimeError(f"The SQL process ended with status {worker.process.returncode}.")
        raise QueryError(f"the query ran for more than {TIME_LIMIT_SECONDS:g} s")
    rows, reads, error = reply
    if error is not None:
        raise QueryError(error)
    return QueryResult(rows, reads)


def _free_worker() -> _Worker:
    with suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.close()
        return worker
    return _Worker()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


if hasattr(os, "register_at_fork"):  # A forked child must not talk on its parent's pipes.
    os.register_at_fork(after_in_child=_idle.clear)
