"""Where a benchmark's files are: in the user's folder, or downloaded once to a cache."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from logging import getLogger
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.core.paths import user_path

TIMEOUT_SECONDS = 30

logger = getLogger(__name__)


@dataclass(frozen=True)
class Download:
    name: str
    sha256: str
    urls: Sequence[str]
    """Tried in turn."""


def local_folder(benchmark: str, data_dir: object) -> Path | None:
    """`data_dir`, else the benchmark's folder under ROLECALL_DATA, else None."""
    if data_dir is not None:
        folder = user_path("data_dir", data_dir)
        if not folder.is_dir():
            raise InputError(f"data_dir must be a folder; {folder} is a file.")
        return folder
    if root := os.environ.get("ROLECALL_DATA"):
        folder = user_path("ROLECALL_DATA", root) / benchmark
        if folder.is_dir():
            return folder
        logger.warning(f"ROLECALL_DATA has no folder {benchmark}, so the download is used.")
    return None


def file_in(folder: Path, name: str, subfolders: Sequence[str] = ()) -> Path:
    """The file in the folder itself, or in a subfolder in which it is usually found."""
    for path in (folder / name, *(folder / subfolder / name for subfolder in subfolders)):
        if path.is_file():
            return path
    raise InputError(f"There is no {name} in {folder}. data_dir must name the folder that has it.")


def cache_folder(benchmark: str) -> Path:
    import pooch  # Slow to import, and Inspect loads us in every run.

    return Path(pooch.os_cache("rolecall")) / benchmark


def fetch(download: Download, folder: Path, then: str) -> Path:
    """The file in `folder`, downloaded unless it is there with the right hash.

    `then` tells a user who fetches it by hand what to do with it.
    """
    import pooch

    failures = []
    for url in download.urls:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
        try:
            # pooch writes to a temporary file, and moves it into place only if the hash is right.
            path = pooch.retrieve(
                url, f"sha256:{download.sha256}", download.name, folder, downloader=downloader
            )
        except OSError as error:
            failures.append(f"  {url}\n    failed: {type(error).__name__}: {str(error)[:200]}")
        except ValueError:
            failures.append(f"  {url}\n    sent something else, such as an error page: wrong hash")
        else:
            return Path(path)
    raise InputError(
        f"{download.name} could not be downloaded to {folder}.\n" + "\n".join(failures) + "\n"
        f"Fetch it by hand from there (its SHA-256 is {download.sha256}), {then}, and name that "
        "folder with -T data_dir=FOLDER."
    )
