"""Fetching one file over HTTP, and taking members out of a zip."""

import os
import shutil
import time
import zipfile
import zlib
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

import pooch

from timesurl.errors import TimesURLError

ATTEMPTS = 4
TIMEOUT_SECONDS = 60.0  # of silence, not for the whole file
FIRST_PAUSE_SECONDS = 2.0
LONGEST_PAUSE_SECONDS = 60.0


class DownloadError(TimesURLError):
    """A file could not be fetched, or is not what was published."""


def fetch(url: str, target: Path, sha256: str | None = None) -> None:
    """Write `url` to `target`, a scratch path, trying again after faults that may pass."""
    if mirror := os.environ.get("TIMESURL_MIRROR"):
        url = mirror.rstrip("/") + urlsplit(url).path
    # Zenodo is reported to refuse the default User-Agent of requests.
    headers = {"User-Agent": f"timesurl/{version('timesurl')}"}
    download = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**20, headers=headers)
    for attempt in range(1, ATTEMPTS + 1):
        pause = FIRST_PAUSE_SECONDS * 2 ** (attempt - 1)
        try:
            download(url, str(target), None)
        except OSError as error:  # the base of requests' errors, too
            if not hasattr(error, "response"):  # the disk's fault, not the server's
                raise
            cause = f"the connection failed, stalled or was cut short ({error})"
            if (response := error.response) is not None:
                cause = f"the server answered {response.status_code} {response.reason}"
                if response.status_code < 500 and response.status_code not in (408, 429):
                    break
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = float(asked)
        else:
            if not (cause := fault(target, sha256)):
                return
        if attempt < ATTEMPTS:
            time.sleep(min(pause, LONGEST_PAUSE_SECONDS))
    tries = "1 attempt" if attempt == 1 else f"{attempt} attempts"
    raise DownloadError(f"Could not download {url} in {tries}: {cause}.")


def fault(path: Path, sha256: str | None) -> str:
    """What shows that a file is not the published one; empty if nothing does."""
    with path.open("rb") as file:
        if file.read(512).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            return "it is a web page (HTML), not the data"
    if sha256 and (found := pooch.file_hash(str(path))) != sha256:
        return f"its SHA-256 checksum is {found}, not {sha256}"
    if path.suffix == ".zip" and not zipfile.is_zipfile(path):
        return "it is not a complete zip file"
    return ""


def extract(archive: Path, members: dict[str, Path], password: bytes | None = None) -> None:
    """Copy the named members to the given paths. No name inside the zip ever becomes a path."""
    try:
        with zipfile.ZipFile(archive) as source:
            for name in source.namelist():
                parsed = PureWindowsPath(name)  # splits at both kinds of slash
                if parsed.anchor or ".." in parsed.parts:
                    raise DownloadError(f"{archive.name} has a member outside its own folder: {name!r}.")
            for name, target in members.items():
                with source.open(name, pwd=password) as packed, target.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError) as error:
        raise DownloadError(f"{archive.name} cannot be unpacked: {error}.") from None
