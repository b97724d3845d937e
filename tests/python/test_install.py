"""opforge's own wheel."""

import os
from pathlib import Path

import pytest
from support import REPOSITORY, TOOLS, Scratch


def runs_the_example(scratch: Scratch, python: Path) -> None:
    scratch.copy("examples/hello-ops")
    without_rust = "/usr/bin:/bin"
    assert "4 ops registered" in scratch.run(python.with_name("opforge"), "run", PATH=without_rust)
    assert scratch.run(python.with_name("opforge-ninja"), "--version").startswith("1.")
    assert scratch.prints(python, "import opforge.build as backend; print(callable(backend.build_wheel))") == "True"


def test_the_wheel_holds_both_programs_and_the_backend(scratch: Scratch) -> None:
    runs_the_example(scratch, scratch.environment("user", "opforge"))


@pytest.mark.slow
def test_it_installs_from_an_sdist_and_from_git(scratch: Scratch) -> None:
    scratch.run(TOOLS / "python", "-m", "build", "--sdist", "--outdir", scratch.directory, REPOSITORY)
    [sdist] = scratch.directory.glob("opforge-*.tar.gz")
    # The dependencies have been compiled there already. maturin moves files in it, so the two must take turns.
    scratch.variables["CARGO_TARGET_DIR"] = os.environ.get("CARGO_TARGET_DIR", str(REPOSITORY / "target"))
    for name, requirement in [("from-sdist", str(sdist)), ("from-git", f"git+file://{REPOSITORY}")]:
        python = scratch.environment(name)
        scratch.pip(python, "install", "-Cbuild-args=--profile=dev", requirement)
        runs_the_example(scratch, python)
