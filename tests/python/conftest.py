import fcntl
import os
import subprocess
from pathlib import Path

import pytest
from support import REPOSITORY, TOOLS, Scratch


@pytest.fixture(scope="session")
def wheels(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory with opforge's own wheel. Cargo's dev profile reuses what the other tests have compiled."""
    if "OPFORGE_WHEELS" in os.environ:
        return Path(os.environ["OPFORGE_WHEELS"])
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with (shared / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(shared.glob("wheels/*.whl")):
            arguments = ["--no-build-isolation", "--no-deps", "-Cbuild-args=--profile=dev --compression-level=1"]
            subprocess.run(
                [TOOLS / "pip", "wheel", *arguments, "--wheel-dir", shared / "wheels", REPOSITORY],
                env=os.environ | {"PATH": f"{os.environ['PATH']}:{TOOLS}"},
                check=True,
            )
    return shared / "wheels"


@pytest.fixture
def scratch(tmp_path: Path, wheels: Path) -> Scratch:
    return Scratch(tmp_path, wheels)


@pytest.fixture
def demo(scratch: Scratch) -> Scratch:
    scratch.copy("tests/python/demo")
    return scratch
