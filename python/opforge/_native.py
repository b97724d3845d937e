"""Runs the program to build a project's native code."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Union

from ._environment import search_path
from ._errors import BuildError
from ._program import find_program
from ._project import Project

ConfigSettings = Mapping[str, Union[str, list[str]]]

FLAG_PREFIX = "opforge."


@dataclass(frozen=True)
class Built:
    tag: str
    # The file in the build directory, by the module's full name.
    modules: dict[str, str]


def build_native(project: Project, settings: ConfigSettings, stage: Path | None) -> Built:
    """With `stage`, the files for a wheel are put in that directory."""
    if not (project.root / "opforge.toml").is_file():
        raise BuildError(f"there is no opforge.toml in {project.root}", "`opforge init` drafts one")
    flags, options = read_settings(settings)
    command = [str(find_program()), "stage-wheel", "-C", str(project.root), *options]
    command += [f"--package={package}" for package in project.packages]
    if stage:
        command.append(f"--into={stage}")
        # A wheel has run paths of its own, and building one must not change an editable install.
        names = [flags[name][-1] for name in ("target", "profile") if name in flags]
        flags.setdefault("build-dir", [str(Path("build", "-".join(["wheel", *names])))])
    for name, values in flags.items():
        for value in values:
            if value != "false":
                command.append(f"--{name}" if value in ("", "true") else f"--{name}={value}")

    with search_path(project.root) as directories:
        own = {"PYTHON": sys.executable, "OPFORGE_PYTHON_PATH": os.pathsep.join(directories)}
        environment = {**os.environ, **({} if is_cross_build(flags) else own)}
        # A generator may run a program of an environment that is not activated, such as cython.
        environment["PATH"] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
        result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        # The program has said why.
        raise SystemExit(1)
    report = json.loads(result.stdout.splitlines()[-1])
    return Built(report["tag"], report["modules"])


def is_cross_build(flags: dict[str, list[str]]) -> bool:
    """Whether the modules are for another Python than this one."""
    if "target" in flags and ("windows" in flags["target"][-1]) != (sys.platform == "win32"):
        return True
    return "PYTHON" in os.environ and ("target" in flags or "toolchain" in flags)


def read_settings(settings: ConfigSettings) -> tuple[dict[str, list[str]], list[str]]:
    """The program's own flags by name, and the arguments that set the manifest's options."""
    flags, options = {}, []
    for name, given in settings.items():
        # A setting that is given twice arrives as a list.
        values = given if isinstance(given, list) else [given]
        if name.startswith(FLAG_PREFIX) or name == "profile":
            flags[name.removeprefix(FLAG_PREFIX)] = values
        else:
            options.append(f"-D{name}={';'.join(values)}")
    return flags, options
