"""Runs untrusted SQL, in a process of its own. It imports nothing of ours, to start at once.

SQLite's heap limit covers a whole process, and its progress handler can't stop one slow function
call. Here the limit binds only the query, and a watchdog can end it at any point.
"""

import faulthandler
import marshal
import signal
import sqlite3
import sys
from contextlib import closing
from typing import Any

HEAP_BYTES = 128 * 2**20
VALUE_BYTES = 16 * 2**20
RESULT_BYTES = 32 * 2**20
ROW_OVERHEAD_BYTES = 48

_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_BARRED_FUNCTIONS = ("load_extension", "fts3_tokenizer")


def answer(uri: str, query: str) -> tuple[list[Any], list[tuple[str, str]], str | None]:
    """The rows, the (table, column) pairs that were read, and any error."""
    reads: list[tuple[str, str]] = []

    def authorise(action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ:
            reads.append((first or "", second or ""))
        # SQLite asks this when it sets up json_each. It never lets a statement do it.
        if action == sqlite3.SQLITE_UPDATE and first == "sqlite_master":
            return sqlite3.SQLITE_OK
        barred = action == sqlite3.SQLITE_FUNCTION and second in _BARRED_FUNCTIONS
        return sqlite3.SQLITE_OK if action in _READING and not barred else sqlite3.SQLITE_DENY

    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="ignore")
            connection.execute(f"PRAGMA hard_heap_limit = {HEAP_BYTES}")
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, VALUE_BYTES)
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            connection.set_authorizer(authorise)
            return _rows(connection.execute(query)), reads, None
    except MemoryError:
        return [], [], "the query needs too much memory"
    except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
        return [], [], str(error)


def _rows(cursor: sqlite3.Cursor) -> list[Any]:
    if cursor.description is None:
        raise ValueError("there is no query")
    rows, size = [], 0
    for row in cursor:
        size += sum(map(sys.getsizeof, row)) + ROW_OVERHEAD_BYTES
        if size > RESULT_BYTES:
            raise ValueError("the result is too large")
        rows.append(row)
    return rows


def serve() -> None:
    """Answers requests until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reply: Any = "ready"
    while True:
        data = marshal.dumps(reply)
        sys.stdout.buffer.write(len(data).to_bytes(8) + data)
        sys.stdout.buffer.flush()
        try:
            uri, query, seconds = marshal.load(sys.stdin.buffer)
        except EOFError:
            return
        faulthandler.dump_traceback_later(seconds, exit=True)
        reply = answer(uri, query)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    serve()
