"""The rows of a Parquet file. An error calls a row's number its line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rolecall.core.errors import InputError
from rolecall.core.files import MAX_FILE_BYTES
from rolecall.core.rows import FileRow

_ROWS_AT_ONCE = 16


def parquet_rows(path: Path, max_unpacked: int) -> Iterator[FileRow]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise InputError(
            f"{path} is Parquet. To read it: pip install 'rolecall[traces]'."
        ) from None
    line = unpacked = 0
    try:
        for batch in parquet.ParquetFile(path).iter_batches(_ROWS_AT_ONCE):
            if (unpacked := unpacked + batch.nbytes) > max_unpacked:
                raise InputError(f"{path} unpacks to over the limit of {max_unpacked // 2**30} GB.")
            for place in range(len(batch)):
                line += 1
                if (one := batch.slice(place, 1)).nbytes > MAX_FILE_BYTES:
                    limit = f"this record is over the limit of {MAX_FILE_BYTES // 2**20} MB."
                    raise FileRow(path, line, None).error(limit)
                yield FileRow(path, line, _without_nulls(one.to_pylist()[0]))
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} can't be read as Parquet ({str(error)[:200]}).") from None


def _without_nulls(value: Any) -> Any:
    """Every message of a column has the fields of all the others, as nulls."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
