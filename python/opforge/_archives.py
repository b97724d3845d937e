"""Writes wheels and sdists whose bytes depend only on the names, contents and executable bits of their files."""

from __future__ import annotations

import base64
import csv
import gzip
import hashlib
import io
import os
import stat
import tarfile
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Union

from ._errors import BuildError

Content = Union[Path, bytes]

# The start of 1980, before which a zip file has no dates.
EARLIEST = 315532800
CHUNK = 1 << 20


def write_wheel(path: Path, files: Mapping[str, Content], dist_info: str) -> None:
    date = time.gmtime(timestamp())[:6]

    def entry(name: str, content: Content) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name, date)
        info.compress_type = zipfile.ZIP_DEFLATED
        # Unix, whose permissions follow.
        info.create_system = 3
        info.external_attr = (stat.S_IFREG | mode_of(content)) << 16
        info.file_size = size_of(content)
        return info

    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with replacing(path) as output, zipfile.ZipFile(output, "w") as archive:
        # The specification asks for the metadata at the end.
        for name in sorted(files, key=lambda name: (name.startswith(f"{dist_info}/"), name)):
            digest, info = hashlib.sha256(), entry(name, files[name])
            with opened(files[name]) as source, archive.open(info, "w") as member:
                while chunk := source.read(CHUNK):
                    digest.update(chunk)
                    member.write(chunk)
            encoded = base64.urlsafe_b64encode(digest.digest()).rstrip(b"=").decode()
            rows.writerow([name, f"sha256={encoded}", info.file_size])
        rows.writerow([f"{dist_info}/RECORD", "", ""])
        listing = record.getvalue().encode()
        archive.writestr(entry(f"{dist_info}/RECORD", listing), listing)


def write_sdist(path: Path, files: Mapping[str, Content], top: str) -> None:
    date = timestamp()
    with (
        replacing(path) as output,
        gzip.GzipFile("", "wb", fileobj=output, mtime=date) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for name, content in sorted(files.items()):
            info = tarfile.TarInfo(f"{top}/{name}")
            info.mtime, info.mode, info.size = date, mode_of(content), size_of(content)
            with opened(content) as source:
                archive.addfile(info, source)


def timestamp() -> int:
    text = os.environ.get("SOURCE_DATE_EPOCH") or "0"
    if not text.isdecimal() or int(text) >= 1 << 32:
        raise BuildError(f"SOURCE_DATE_EPOCH is `{text}`, which is not a time", "give the seconds since 1970")
    return max(int(text), EARLIEST)


def mode_of(content: Content) -> int:
    is_executable = isinstance(content, Path) and content.stat().st_mode & stat.S_IXUSR
    return 0o755 if is_executable else 0o644


def size_of(content: Content) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def opened(content: Content) -> BinaryIO:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A failure leaves no half of an archive under its name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as output:
            yield output
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
