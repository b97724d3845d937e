"""A scratch project and environments, used as a package's author would use them."""

import base64
import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
LAB = Path(os.environ["OPFORGE_LAB"])
TOOLS = LAB / "python/bin"
TORCH_PYTHON = LAB / "torch/bin/python"
WINDOWS_PYTHON = LAB / "windows/python"
VERSION_TAG = f"cp3{sys.version_info.minor}"
SUFFIX = f".cpython-3{sys.version_info.minor}-x86_64-linux-gnu.so"

Word = str | Path


class Scratch:
    """A directory with a project in it, a cache of its own, and no index. uv unpacks each wheel once for many."""

    def __init__(self, directory: Path, wheels: Path) -> None:
        self.directory = directory
        self.root = directory / "project"
        self.root.mkdir()
        inherited = re.compile(r"(PIP|UV|PYTHON|TORCH|OPFORGE_REMOTE|VIRTUAL_ENV|CONDA|MAX_JOBS|CC$|CXX$|\w*FLAGS$)")
        self.variables = {name: value for name, value in os.environ.items() if not inherited.match(name)}
        links = [str(wheels), str(LAB / "python-wheels")]
        self.variables |= {
            "OPFORGE_CACHE_DIR": str(directory / "cache"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": " ".join(links),
            "UV_CACHE_DIR": str(directory.parent / "uv"),
            "UV_NO_CONFIG": "1",
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": ",".join(links),
        }

    def copy(self, directory: str) -> None:
        ignored = shutil.ignore_patterns("build", "__pycache__")
        shutil.copytree(REPOSITORY / directory, self.root, dirs_exist_ok=True, ignore=ignored)

    def write(self, path: Word, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(textwrap.dedent(text).lstrip("\n"))

    def edit(self, path: str, old: str, new: str) -> None:
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def run(self, *command: Word, status: int = 0, directory: Path | None = None, **variables: str) -> str:
        """All that it prints. Python under Wine needs pipes for all three streams."""
        result = subprocess.run(
            command,
            cwd=directory or self.root,
            env=self.variables | variables,
            input="",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    def environment(self, name: str, *packages: Word, base: Word = sys.executable) -> Path:
        """The Python of a new virtual environment. Over PyTorch's, it sees PyTorch."""
        inherit = ["--system-site-packages"] if base == TORCH_PYTHON else []
        self.run(base, "-m", "venv", "--without-pip", *inherit, self.directory / name)
        python = self.directory / name / "bin/python"
        if packages:
            self.uv(python, "--no-index", *packages)
        return python

    def uv(self, python: Path, *arguments: Word) -> str:
        return self.run(TOOLS / "uv", "pip", "install", "--python", python, *arguments)

    def pip(self, python: Path, *arguments: Word, status: int = 0) -> str:
        return self.run(TOOLS / "pip", "--python", python, *arguments, status=status)

    def wheel(self, python: Path, *settings: str, **variables: str) -> Path:
        """Built with no isolation, by an environment that has opforge."""
        output = self.directory / "wheel"
        shutil.rmtree(output, ignore_errors=True)
        given = dict(setting.split("=", 1) for setting in settings)
        self.hook(python, f"build_wheel({str(output)!r}, {given!r})", 0, **variables)
        return only(output)

    def hook(self, python: Path, call: str, status: int = 0, **variables: str) -> str:
        code = f"import opforge.build as backend; backend.{call}"
        return self.run(python, "-I", "-c", code, status=status, directory=None, **variables)

    def prints(self, python: Path, code: str) -> str:
        return self.run(python, "-c", code, directory=self.directory).strip()

    def actions(self, python: Path, *arguments: str, **variables: str) -> list[dict[str, Any]]:
        """Of `opforge build`, from an environment that is not activated."""
        command: list[Word] = [python.with_name("opforge"), "build", "--message-format=json", *arguments]
        lines = self.run(*command, status=0, directory=None, **variables).splitlines()
        events = [json.loads(line) for line in lines if line.startswith("{")]
        return [event for event in events if event["event"] == "action"]

    def dynamic(self, file: Path, tag: str) -> list[str]:
        """The values of one tag of an ELF file's dynamic section."""
        return re.findall(rf"\({tag}\).*\[(.*)\]", self.run("readelf", "--dynamic", file))

    def exports(self, file: Path) -> list[str]:
        return self.run("nm", "--dynamic", "--defined-only", "--just-symbols", file).split()

    def unpack(self, wheel: Path) -> Path:
        """Checks its RECORD too."""
        directory = self.directory / "unpacked"
        shutil.rmtree(directory, ignore_errors=True)
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(directory)
        record = only(directory, "*.dist-info/RECORD")
        expected = []
        for name in names(wheel):
            data = (directory / name).read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            expected.append(
                [name, "", ""] if directory / name == record else [name, f"sha256={digest}", str(len(data))]
            )
        assert sorted(csv.reader(record.read_text().splitlines())) == expected
        return directory


def only(directory: Path, pattern: str = "[!.]*") -> Path:
    [file] = directory.glob(pattern)
    return file


def names(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        return sorted(archive.namelist())


def compiled(output: str) -> list[str]:
    """The sources that a build's output says it compiled, or took from the cache."""
    return sorted(re.findall(r"\] compile (\S+)", output))
