"""`kind = "python"`: layouts, the ways to write a module, and Windows."""

import re
import shutil

import pytest
from support import SUFFIX, TOOLS, VERSION_TAG, WINDOWS_PYTHON, Scratch, names, only

MAIN = "import demo; demo.main()"
PROJECT = """
    [project]
    name = "fast"
    version = "1"
"""
BINDINGS = {
    "pybind11": {
        "fast.cpp": """
            #include <pybind11/pybind11.h>
            int twice(int value) { return 2 * value; }
            PYBIND11_MODULE(fast, module) { module.def("twice", twice); }
        """
    },
    "nanobind": {
        "nanobind.cpp": "#include <nb_combined.cpp>",
        "fast.cpp": """
            #include <nanobind/nanobind.h>
            int twice(int value) { return 2 * value; }
            NB_MODULE(fast, module) { module.def("twice", twice); }
        """,
    },
    "cython": {"fast.pyx": "def twice(int value):\n    return 2 * value\n"},
}


def make_the_module_a_host(demo: Scratch) -> None:
    """The ops then register with the module's own code, whose initialiser must run before theirs."""
    demo.edit("opforge.toml", "[library.registry]", "[library.registry]\nkind = 'object'")
    demo.edit("opforge.toml", 'deps = ["registry"]', "")
    demo.edit("csrc/registry.c", "static int count;", "static volatile int count;")
    demo.edit("csrc/registry.c", "int add_op", "__attribute__((constructor)) void clear() { count = 0; }\nint add_op")


@pytest.mark.parametrize("kind", ["static", "object"])
def test_all_ops_are_loaded_from_a_merged_module(demo: Scratch, kind: str) -> None:
    wheel = demo.wheel(demo.environment("builder", "opforge"), f"ops={kind}")
    assert demo.prints(demo.environment("user", wheel), MAIN) == "20 11"
    assert demo.exports(demo.unpack(wheel) / f"demo/_C{SUFFIX}") == ["PyInit__C"]


@pytest.mark.parametrize("registry", ["shared", "object"])
def test_two_packages_keep_their_own_ops(demo: Scratch, registry: str) -> None:
    if registry == "object":
        make_the_module_a_host(demo)
    builder, user = demo.environment("builder", "opforge"), demo.environment("user")
    demo.edit("opforge.toml", 'package = "demo"', 'package = "demo"\nabi3 = "3.10"')
    wheel = demo.wheel(builder)
    assert demo.exports(demo.unpack(wheel) / "demo/_C.abi3.so") == ["PyInit__C"]
    demo.run(TOOLS / "auditwheel", "repair", "-w", "../repaired", wheel, PATH=f"{demo.variables['PATH']}:{TOOLS}")
    demo.uv(user, only(demo.directory / "repaired"))
    (demo.root / "demo").rename(demo.root / "other")
    demo.edit("pyproject.toml", "Demo", "other")
    demo.edit("opforge.toml", '"demo"', '"other"')
    demo.uv(user, demo.wheel(builder, "factor=5"))
    assert demo.prints(user, "import demo, other; demo.main(); other.main()") == "20 11\n50 11"


def test_modules_in_several_packages_share_a_library(demo: Scratch) -> None:
    demo.write("demo/inner/__init__.py", "")
    code = (demo.root / "csrc/module.c").read_text()
    demo.write("csrc/second.c", code.replace("PyInit__C", "PyInit_second"))
    table = "kind = 'python'\npackage = 'demo.inner'\nabi3 = '3.9'\nsources = 'csrc/second.c'\ndeps = 'registry'"
    demo.edit("opforge.toml", "[library.registry]", f"[library.second]\n{table}\n[library.registry]")
    builder = demo.environment("builder", "opforge")
    wheel = demo.wheel(builder)
    assert f"-{VERSION_TAG}-{VERSION_TAG}-" in wheel.name
    assert demo.dynamic(demo.unpack(wheel) / "demo/inner/second.abi3.so", "RUNPATH") == ["$ORIGIN/.."]
    user = demo.environment("user", wheel)
    assert demo.prints(user, "from demo.inner import second; print(second.apply('scale', 4))") == "8"

    demo.edit("opforge.toml", 'package = "demo"', 'package = "demo"\nabi3 = "3.10"')
    assert demo.wheel(builder).name == "demo-1.2-cp310-abi3-linux_x86_64.whl"


@pytest.mark.parametrize("tool", ["cython", "pybind11", pytest.param("nanobind", marks=pytest.mark.slow)])
def test_the_draft_of_a_module_installs(scratch: Scratch, tool: str) -> None:
    for name, code in BINDINGS[tool].items():
        scratch.write(name, code)
    scratch.write("pyproject.toml", PROJECT)
    python = scratch.environment("user", "opforge")
    advice = scratch.run(python.with_name("opforge"), "init")
    lines = advice.split("\n\n", 1)[1].split("\nthen run")[0]
    assert f'requires = ["opforge", "{tool}"]' in lines
    scratch.write("pyproject.toml", lines + PROJECT)
    scratch.uv(python, "--no-index", ".")
    assert scratch.prints(python, "import fast; print(fast.twice(21))") == "42"
    assert scratch.exports(only(scratch.root, f"build/wheel/lib/fast{SUFFIX}")) == ["PyInit_fast"]


@pytest.mark.parametrize(
    ("abi", "stable", "registry"),
    [("gnu", False, "shared"), ("msvc", True, "shared"), ("gnu", True, "object"), ("msvc", True, "object")],
)
def test_a_windows_wheel_imports_under_wine(demo: Scratch, abi: str, stable: bool, registry: str) -> None:
    lines = f"[import.python]\ntoolkit = 'python'\nroot = '{WINDOWS_PYTHON}'\n[library._C]\n"
    demo.edit("opforge.toml", "[library._C]\n", lines + ("abi3 = '3.11'\n" if stable else ""))
    if registry == "object":
        make_the_module_a_host(demo)
    if abi == "gnu":
        # So that mingw's own DLLs are needed too.
        demo.edit("csrc/ops/shift.cpp", "return value + 1;", "return value + long(std::to_string(value / 2).size());")
        demo.edit("csrc/ops/shift.cpp", "static", "#include <string>\nstatic")
    # What Python.h includes, and the stand-in SDK lacks.
    for header in ["io", "basetsd", "wchar", "math", "time", "ctype", "sys/stat"]:
        demo.write(f"../sdk/{header}.h", "")
    demo.write("../sdk/inttypes.h", "#include <stdint.h>\n")
    demo.write("../sdk/assert.h", "#define assert(condition) ((void)0)\n")
    demo.variables["INCLUDE"] += f";{demo.directory / 'sdk'}"

    # Python's headers ask for a debug build of Python unless the runtime is the release one.
    settings = [f"opforge.target=x86_64-pc-windows-{abi}", "profile=debug"]
    builder = demo.environment("builder", "opforge")
    wheel = demo.wheel(builder, *settings)
    assert wheel.name == f"demo-1.2-{'cp311-abi3' if stable else 'cp312-cp312'}-win_amd64.whl"
    assert not [name for name in names(wheel) if "python3" in name]
    (demo.root / "demo").rename(demo.root / "other")
    demo.edit("pyproject.toml", "Demo", "other")
    demo.edit("opforge.toml", '"demo"', '"other"')
    site = demo.directory / "site"
    demo.unpack(wheel).rename(site)
    (demo.unpack(demo.wheel(builder, *settings, "factor=5")) / "other").rename(site / "other")
    shutil.rmtree(demo.root / "build")

    assert only(site / "demo", "*.pyd").name == ("_C.pyd" if stable else "_C.cp312-win_amd64.pyd")
    imported = re.findall(r"DLL Name: (python.*)", demo.run("objdump", "-p", *site.glob("demo/_C*")))
    assert imported == ["python3.dll" if stable else "python312.dll"]
    code = "import demo, other; demo.main(); other.main()"
    assert demo.run("wine", WINDOWS_PYTHON / "python.exe", "-B", "-c", code, directory=site).endswith("20 11\n50 11\n")
