"""`toolkit = "torch"`, against a real PyTorch for the CPU."""

import re
import shutil
from pathlib import Path

import pytest
from support import LAB, REPOSITORY, TOOLS, TORCH_PYTHON, Scratch, compiled, names, only

CHECK = REPOSITORY / "examples/torch-ops/check.py"
AGREES = "muladd, silu_mul and rms_norm agree with PyTorch\n"
OPS = ["muladd", "rms_norm", "silu_mul"]
REAL = LAB / "torch/lib/python3.12/site-packages/torch"


@pytest.fixture
def builder(scratch: Scratch) -> Path:
    return scratch.environment("builder", "opforge", base=TORCH_PYTHON)


def variant(scratch: Scratch, builder: Path, old: str, new: str) -> None:
    """Hides PyTorch behind one with the same headers and libraries and another version.py. It cannot be imported."""
    package = builder.parents[1] / "lib/python3.12/site-packages/torch"
    shutil.rmtree(package, ignore_errors=True)
    facts = (REAL / "version.py").read_text()
    assert old in facts
    scratch.write(package / "version.py", facts.replace(old, new))
    scratch.write(package / "__init__.py", "raise SystemExit('imported')")
    # As in PyTorch's own wheels.
    (package / "include").symlink_to(LAB / "torch/include")
    for name in ("lib", "utils"):
        (package / name).symlink_to(REAL / name)


def small_project(scratch: Scratch, *sources: str) -> None:
    for source in sources:
        scratch.write(source, "#include <torch/version.h>\n#include <c10/macros/Macros.h>\n")
    scratch.write(
        "opforge.toml", f"import.torch.toolkit = 'torch'\n[library.ops]\nsources = {list(sources)}\ndeps = 'torch'\n"
    )


def test_the_example_installs_and_agrees_with_pytorch(scratch: Scratch, builder: Path) -> None:
    scratch.copy("examples/torch-ops")
    assert len((scratch.root / "opforge.toml").read_text().splitlines()) <= 25
    scratch.pip(builder, "wheel", "--no-build-isolation", "--no-deps", "--wheel-dir", "../dist", ".")
    wheel = scratch.directory / "dist/fused_ops-0.1.0-cp310-abi3-linux_x86_64.whl"
    binaries = ["_C.abi3.so", *(f"libop-{op}-fused_ops.so" for op in OPS)]
    assert [name for name in names(wheel) if ".so" in name] == [f"fused_ops/{name}" for name in binaries]
    library = scratch.unpack(wheel) / "fused_ops" / binaries[1]
    assert scratch.dynamic(library, "RUNPATH") == ["$ORIGIN:$ORIGIN/../torch/lib"]
    assert "libtorch_python.so" not in scratch.dynamic(library, "NEEDED")

    shutil.rmtree(scratch.root)
    scratch.root.mkdir()
    excluded = ["--exclude", "libtorch*", "--exclude", "libc10*"]
    path = f"{scratch.variables['PATH']}:{TOOLS}"
    scratch.run(TOOLS / "auditwheel", "repair", *excluded, "-w", "../repaired", wheel, PATH=path)
    for name, file in [("plain", wheel), ("manylinux", only(scratch.directory / "repaired"))]:
        assert scratch.run(scratch.environment(name, "--no-deps", file, base=TORCH_PYTHON), "-I", CHECK) == AGREES


def test_each_language_gets_what_cpp_extension_gives(scratch: Scratch, builder: Path) -> None:
    small_project(scratch, "a.cpp", "b.cu", "c.sycl")
    lists = {"TORCH_CUDA_ARCH_LIST": "7.5 8.6+PTX;9.0a", "TORCH_XPU_ARCH_LIST": "pvc,bmg"}
    actions = scratch.actions(builder, "--dry-run", **lists)
    commands = {action["subject"]: action["command"] for action in actions if action["kind"] == "compile"}

    oracle = """
import torch
from torch.utils import cpp_extension as helper
print(f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}")
print(*(f"-I{directory}" for directory in helper.include_paths() if helper.os.path.isdir(directory)))
print(*helper.COMMON_NVCC_FLAGS)
print(*helper._get_cuda_arch_flags())"""
    answer = scratch.run(builder, "-c", oracle, status=0, directory=None, **lists).splitlines()[-4:]
    abi, include, nvcc, archs = (set(line.split()) for line in answer)
    for command in commands.values():
        assert {"-std=c++20", "-DTORCH_API_INCLUDE_EXTENSION_H", f"-I{LAB}/torch/include/python3.12"} <= set(command)
        assert abi | include <= set(command)
    assert nvcc <= set(commands["b.cu"])
    assert not nvcc & set(commands["a.cpp"])
    assert {word for word in commands["b.cu"] if word.startswith("-gencode")} == archs
    assert {"-sycl-std=2020", "-fsycl-targets=spir64_gen,spir64"} <= set(commands["c.sycl"])
    [link] = [action["command"] for action in actions if action["kind"] == "device-link"]
    assert {"-device pvc,bmg", "--offload-compress"} <= set(link)

    output = scratch.run(builder.with_name("opforge"), "build", status=1, TORCH_CUDA_ARCH_LIST="8.O")
    assert "TORCH_CUDA_ARCH_LIST holds `8.O`" in output


def test_an_upgrade_rebuilds_and_a_no_op_starts_nothing(scratch: Scratch, builder: Path) -> None:
    small_project(scratch, "a.cpp")
    opforge = builder.with_name("opforge")
    for version in ("2.13.1", "2.13.2"):
        variant(scratch, builder, "2.13.0", version)
        assert compiled(scratch.run(opforge, "build")) == ["a.cpp"]
        assert scratch.actions(builder) == []
    scratch.run("strace", "--follow-forks", "--trace=execve", "--output=../trace", opforge, "build")
    assert (scratch.directory / "trace").read_text().count("execve(") == 1


def test_cuda_must_have_the_major_version_of_pytorchs(scratch: Scratch, builder: Path) -> None:
    opforge = builder.with_name("opforge")
    small_project(scratch, "a.cpp", "b.cu")
    variant(scratch, builder, "cuda: Optional[str] = None", "cuda: Optional[str] = '13.0'")
    output = scratch.run(opforge, "build", status=1)
    assert re.search("PyTorch was built with CUDA 13.0, and the toolkit in .* is CUDA 12.9", output)
    assert compiled(output) == []

    small_project(scratch, "a.cpp")
    scratch.run(opforge, "build")
    small_project(scratch, "a.cpp", "b.cu")
    variant(scratch, builder, "cuda: Optional[str] = None", "cuda: Optional[str] = '12.6'")
    scratch.write("a.cpp", "#include <cuda_runtime_api.h>\n")
    assert compiled(scratch.run(opforge, "build", TORCH_CUDA_ARCH_LIST="8.0")) == ["a.cpp", "b.cu"]


def test_max_jobs_limits_the_compiles(demo: Scratch) -> None:
    alone = 'case "$*" in *" -c "*) mkdir ../busy || exit; sleep 0.2; rmdir ../busy;; esac\nexec c++ "$@"\n'
    demo.write("../c++", "#!/bin/sh\n" + alone.replace("exec c++", "exec g++"))
    (demo.directory / "c++").chmod(0o755)
    demo.wheel(demo.environment("builder", "opforge"), CXX=str(demo.directory / "c++"), MAX_JOBS="1")


def test_init_drafts_a_package_that_has_a_setup_script(scratch: Scratch, builder: Path) -> None:
    scratch.write("my_ops/__init__.py", "")
    scratch.write("my_ops/csrc/ops.cpp", "#include <torch/extension.h>\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}")
    scratch.write("my_ops/csrc/cuda/ops.cu", "TORCH_LIBRARY_IMPL(my_ops, CUDA, m) {}")
    scratch.write("tests/helper.cpp", "")
    scratch.write("setup.py", "setup(name='my-ops', version='0.3', ext_modules=[CUDAExtension('my_ops._core', [])])")
    advice = scratch.run(builder.with_name("opforge"), "init")
    assert '[project]\nname = "my-ops"\nversion = "0.3"\ndependencies = ["torch"]\n' in advice
    actions = scratch.actions(builder, "--dry-run", "-Dcuda")
    commands = {action["subject"]: action["command"] for action in actions if action["kind"] == "compile"}
    assert sorted(commands) == ["my_ops/csrc/cuda/ops.cu", "my_ops/csrc/ops.cpp"]
    assert "-DTORCH_EXTENSION_NAME=_core" in commands["my_ops/csrc/ops.cpp"]
    assert 'kind = "python"\npackage = "my_ops"\n' in (scratch.root / "opforge.toml").read_text()


@pytest.mark.slow
def test_pybind11_passes_tensors(scratch: Scratch, builder: Path) -> None:
    scratch.write(
        "fast.cpp",
        """
        #include <torch/extension.h>
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", [](torch::Tensor x) { return 2 * x; }); }
        """,
    )
    scratch.write("pyproject.toml", "[project]\nname = 'fast'\nversion = '1'\n")
    scratch.write(
        "opforge.toml",
        "import.torch.toolkit = 'torch'\n[library.fast]\nkind = 'python'\nsources = '*.cpp'\ndeps = 'torch'",
    )
    scratch.uv(builder, scratch.wheel(builder))
    assert scratch.prints(builder, "import torch, fast; print(fast.twice(torch.ones(1)))") == "tensor([2.])"


@pytest.mark.slow
@pytest.mark.parametrize("gpu", ["cuda", "sycl"])
def test_the_example_builds_its_gpu_kernels(scratch: Scratch, builder: Path, gpu: str) -> None:
    scratch.copy("examples/torch-ops")
    wheel = scratch.wheel(builder, f"gpu={gpu}", TORCH_CUDA_ARCH_LIST="8.0")
    user = scratch.environment("user", "--no-deps", wheel, base=TORCH_PYTHON)
    package = user.parents[1] / "lib/python3.12/site-packages/fused_ops"
    if gpu == "cuda":
        for op in OPS:
            assert "sm_80" in scratch.run("cuobjdump", "--list-elf", package / f"libkernel-{op}-fused_ops.so")
    else:
        # Where conda and Intel's wheels put the runtime.
        for library in (LAB / "sycl/lib").glob("*.so*"):
            (user.parents[1] / "lib" / library.name).symlink_to(library)
    assert scratch.run(user, "-I", CHECK) == AGREES
