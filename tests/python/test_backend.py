"""Wheels, sdists and editable installs, through the real frontends."""

import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from support import SUFFIX, TOOLS, VERSION_TAG, Scratch, compiled, names, only

MAIN = "import demo; demo.main()"
SOURCES = ["csrc/module.c", "csrc/ops/scale.cpp", "csrc/ops/shift.cpp", "csrc/registry.c"]


def test_every_frontend_makes_the_same_wheel_which_runs_alone(demo: Scratch) -> None:
    demo.write(f"demo/_C{SUFFIX}", "left by setuptools")
    demo.write("demo/_C.abi3.so", "and by another build")
    demo.write("demo/kernel.cu", "")
    demo.write("demo/secret.txt", "")
    demo.write(".env", "")
    demo.write(".gitignore", "\ufeffsecret*\r\n")
    demo.run(TOOLS / "pip", "wheel", "--wheel-dir", "../pip", ".")
    wheel = only(demo.directory / "pip")
    assert wheel.name == f"demo-1.2-{VERSION_TAG}-{VERSION_TAG}-linux_x86_64.whl"
    binaries = [f"_C{SUFFIX}", "libop-scale-demo.so", "libop-shift-demo.so", "libregistry-demo.so"]
    metadata = ["METADATA", "RECORD", "WHEEL", "entry_points.txt", "licenses/LICENSE"]
    expected = [f"demo/{name}" for name in [*binaries, "__init__.py", "data/a,b.txt"]]
    assert names(wheel) == sorted(expected + [f"demo-1.2.dist-info/{name}" for name in metadata])
    unpacked = demo.unpack(wheel) / "demo"
    assert demo.exports(unpacked / binaries[0]) == ["PyInit__C"]
    assert [demo.dynamic(unpacked / name, "RUNPATH") for name in binaries] == [["$ORIGIN"]] * 4

    # Both build the wheel from an sdist, in another directory. A cache would make the same bytes too easy.
    demo.run(TOOLS / "python", "-m", "build", "--installer=uv", "--outdir", "../build", OPFORGE_CACHE_DIR="../other")
    demo.run(TOOLS / "uv", "build", "--no-index", "--python", TOOLS / "python", "--out-dir", "../uv-build")
    sdist = demo.directory / "build/demo-1.2.tar.gz"
    assert sdist.read_bytes() == (demo.directory / "uv-build" / sdist.name).read_bytes()
    for frontend in ("build", "uv-build"):
        assert (demo.directory / frontend / wheel.name).read_bytes() == wheel.read_bytes()
    with tarfile.open(sdist) as archive:
        held = [name.removeprefix("demo-1.2/") for name in archive.getnames()]
    assert {"PKG-INFO", "opforge.toml", "demo/kernel.cu", *SOURCES} <= set(held)
    assert not [name for name in held if name.startswith((".", "build")) or "secret" in name]

    shutil.rmtree(demo.root)
    demo.root.mkdir()
    demo.run(TOOLS / "auditwheel", "repair", "-w", "../repaired", wheel, PATH=f"{demo.variables['PATH']}:{TOOLS}")
    for name, file in [("plain", wheel), ("manylinux", only(demo.directory / "repaired"))]:
        assert demo.run(demo.environment(name, file).with_name("demo")) == "20 11\n"


def test_an_isolated_install_compiles_only_what_changed(demo: Scratch) -> None:
    # Its headers lie in the isolated environment, which has another path each time.
    demo.edit("pyproject.toml", '["opforge"]', '["opforge", "nanobind"]')
    demo.edit("opforge.toml", 'deps = ["registry"]', 'deps = ["registry", "nb"]\n[import.nb]\ntoolkit = "nanobind"')
    demo.edit("csrc/ops/shift.cpp", "static", "#include <tsl/robin_growth_policy.h>\nstatic")
    python = demo.environment("user")
    assert compiled(demo.pip(python, "install", "-v", ".")) == SOURCES
    demo.edit("csrc/ops/scale.cpp", "* FACTOR", "* FACTOR + 5")
    assert compiled(demo.pip(python, "install", "-v", ".")) == ["csrc/ops/scale.cpp"]
    assert demo.prints(python, MAIN) == "25 11"
    assert compiled(demo.run(TOOLS / "uv", "build", "--wheel", "--no-index", "--python", python, "-o", "../out")) == []
    demo.pip(python, "install", "--config-settings", "factor=3", ".")
    assert demo.prints(python, MAIN) == "35 11"


def test_an_editable_install_follows_edits(demo: Scratch) -> None:
    (demo.root / "src").mkdir()
    (demo.root / "demo").rename(demo.root / "src/demo")
    demo.write(f"src/demo/_C{SUFFIX}", "left by setuptools")
    python = demo.environment("user", "opforge")
    demo.pip(python, "install", "--config-settings=factor=4", "--editable", ".")
    demo.edit("src/demo/__init__.py", '"shift", 10', '"shift", 50')
    assert demo.prints(python, MAIN) == "40 51"

    demo.edit("csrc/ops/shift.cpp", "+ 1", "+ 2")
    assert [action["subject"] for action in demo.actions(python)] == ["csrc/ops/shift.cpp", "op-shift"]
    demo.wheel(python, "factor=7")
    assert demo.prints(python, MAIN) == "40 52"

    with subprocess.Popen([python, "-m", "opforge", "watch"], cwd=demo.root, env=demo.variables) as watch:
        try:
            demo.edit("csrc/ops/shift.cpp", "+ 2", "+ 3")
            deadline = time.monotonic() + 120
            # An import may come in the middle of a link.
            while subprocess.run([python, "-c", MAIN], capture_output=True, check=False).stdout != b"40 53\n":
                assert time.monotonic() < deadline
                time.sleep(0.2)
        finally:
            watch.terminate()

    shutil.rmtree(demo.root / "build")
    assert "run `opforge build`" in demo.run(python, "-c", MAIN, status=1)
    demo.pip(python, "uninstall", "--yes", "demo")
    assert "No module named 'demo'" in demo.run(python, "-c", MAIN, status=1)


def test_metadata_needs_no_manifest_and_no_compiler(demo: Scratch) -> None:
    (demo.root / "opforge.toml").unlink()
    file = demo.root / "pyproject.toml"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    demo.hook(demo.environment("user", "opforge"), "prepare_metadata_for_build_wheel('..')")
    lines = (demo.directory / "demo-1.2.dist-info/METADATA").read_text().splitlines()
    assert {"Name: Demo", "Version: 1.2", "License-Expression: MIT"} <= set(lines)
    assert not (demo.root / "build").exists()


def test_the_project_chooses_its_packages_and_files(demo: Scratch) -> None:
    demo.edit("pyproject.toml", '"Demo"', '"demo-kernels"')
    demo.edit(
        "pyproject.toml",
        "[project]",
        '[tool.opforge]\npackages = ["python/demo"]\nwheel.include = ["*.cuh"]\nwheel.exclude = ["data/"]\n[project]',
    )
    (demo.root / "python").mkdir()
    (demo.root / "demo").rename(demo.root / "python/demo")
    demo.write("python/demo/jit.cuh", "")
    (demo.root / "python/demo/loop").symlink_to(".")
    held = names(demo.wheel(demo.environment("builder", "opforge"), "ops=object"))
    files = [f"_C{SUFFIX}", "__init__.py", "jit.cuh", "libregistry-demo.so"]
    assert [name for name in held if ".dist-info" not in name] == [f"demo/{name}" for name in files]


def test_a_wheel_builds_only_what_it_holds(demo: Scratch) -> None:
    demo.write("broken.c", "#error not for the wheel")
    demo.write("tool.c", '#include <stdio.h>\nint main(int n, char** v) { fputs("int made;", fopen(v[1], "w")); }')
    tables = """
        [import.absent]
        pkg-config = "absent"
        [executable.check]
        sources = "broken.c"
        deps = ["registry", "absent"]
        [library.fixture]
        sources = "broken.c"
        [install]
        exclude = ["fixture", "registry"]
        [executable.tool]
        sources = "tool.c"
        [generate.made]
        command = ["tool", "{{out}}/made.c"]
        outputs = ["made.c"]
        [library.plugin]
        kind = "module"
        sources = "{{made}}/made.c"
    """
    demo.write("opforge.toml", (demo.root / "opforge.toml").read_text() + tables)
    wheel = demo.wheel(demo.environment("builder", "opforge"), "ops=object")
    files = [f"_C{SUFFIX}", "libregistry-demo.so", "plugin.so"]
    assert [name for name in names(wheel) if name.endswith(".so")] == [f"demo/{name}" for name in files]


def test_help_speaks_of_config_settings(demo: Scratch) -> None:
    demo.edit("opforge.toml", 'default = "2"', 'default = "2", announce = true')
    output = demo.hook(demo.environment("builder", "opforge"), "build_wheel('..')")
    assert "choose with `--config-settings factor=VALUE`" in output


def test_flags_leave_no_run_path_of_this_machine(demo: Scratch) -> None:
    wheel = demo.wheel(demo.environment("builder", "opforge"), LDFLAGS=f"-Wl,-rpath,{demo.directory}")
    assert demo.dynamic(demo.unpack(wheel) / f"demo/_C{SUFFIX}", "RUNPATH") == ["$ORIGIN"]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("opforge.toml", '"demo"', '"demo.gone"', "demo/gone for the package `demo.gone`"),
        ("opforge.toml", '"demo"', '"other"', "the package `other` is not in the wheel"),
        ("opforge.toml", "library._C", "library.my-module", "cannot import a module named `my-module`"),
        ("opforge.toml", 'package = "demo"', 'abi3 = "3.99"', "stable ABI of Python 3.99 cannot be built"),
        (
            "pyproject.toml",
            "[project]",
            "[tool.opforge]\npackages = ['demo', 'gone']\n[project]",
            "no package directory",
        ),
        ("pyproject.toml", "[project]", "[tool.opforge]\npackage = []\n[project]", "has no key `package`"),
        ("pyproject.toml", "[project]", "[project", "pyproject.toml: Expected ']'"),
        ("pyproject.toml", "description", "summary", "'summary'"),
        ("pyproject.toml", '["version"]', '["version", "readme"]', "dynamic field `readme`"),
        ("demo/__init__.py", "__version__", "version", "the package does not give one"),
    ],
)
def test_mistakes_are_named_before_any_compile(demo: Scratch, file: str, old: str, new: str, message: str) -> None:
    demo.edit(file, old, new)
    output = demo.hook(demo.environment("builder", "opforge"), "build_wheel('..')", status=1)
    assert message in output
    assert "help: " in output
    assert "Traceback" not in output
    assert compiled(output) == []


def test_a_python_without_headers_is_named(demo: Scratch) -> None:
    python = demo.environment("builder", "opforge")
    bare = demo.directory / "bare/bin/python3"
    bare.parent.mkdir(parents=True)
    shutil.copy(python, bare)
    output = demo.run(python.with_name("opforge"), "build", status=1, PYTHON=str(bare))
    assert "found no headers of Python" in output
    assert compiled(output) == []


def test_pip_shows_diagnostics_whole(demo: Scratch) -> None:
    demo.edit(
        "opforge.toml", "[library.registry]", "[import.torch]\ntoolkit = 'torch'\n[library.registry]\ndeps = 'torch'"
    )
    # Isolation hides this one.
    python = demo.environment("user")
    site = Path(demo.prints(python, "import site; print(site.getsitepackages()[0])"))
    demo.write(site / "torch/__init__.py", "")
    output = demo.pip(python, "install", ".", status=1)
    for part in ["there is no PyTorch in the build environment", "opforge.toml:11", "[import.torch]"]:
        assert part in output
    assert "--no-build-isolation" in output
