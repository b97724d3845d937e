"""Gives the folders of an isolated build environment the same paths in every build.

pip, uv and build make a new environment under a random name each time. The headers of PyTorch or pybind11 would move
with it, so that every compile had a new command, and its object new bytes.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# A part of the path of an environment from pip, build or PDM, or from uv.
TEMPORARY = re.compile(r"((pip|pdm)-)?build-env-.+|builds-v\d+")


@contextmanager
def search_path(root: Path) -> Iterator[list[str]]:
    """This interpreter's module search path, with a link under the project in place of each temporary folder."""
    folders = [Path(entry).absolute() for entry in sys.path if entry and Path(entry).is_dir()]
    temporary = [folder for folder in folders if any(TEMPORARY.fullmatch(part) for part in folder.parts)]
    temporary = [folder for folder in temporary if folder.name in ("site-packages", "dist-packages")]
    with ExitStack() as stack:
        links = {}
        if temporary:
            home = root / "build" / ".python" / str(sys.implementation.cache_tag)
            stack.enter_context(locked(home))
            for number, folder in enumerate(dict.fromkeys(temporary)):
                links[folder] = stack.enter_context(linked(home / str(number) / "site-packages", folder))
        yield [str(links.get(folder, folder)) for folder in folders]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Another build of this project would point the links at its own environment."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    with (folder / "lock").open("w") as lock:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def linked(link: Path, folder: Path) -> Iterator[Path]:
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    if sys.platform == "win32":
        import _winapi

        # Windows lets every user make a junction, and few a symbolic link.
        _winapi.CreateJunction(str(folder), str(link))
    else:
        link.symlink_to(folder)
    try:
        yield link
    finally:
        link.unlink()
