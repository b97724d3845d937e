//! `pip install` of examples/torch-ops, against the same sources built by `torch.utils.cpp_extension` with ninja.

use std::path::PathBuf;
use std::process::Command;

use super::Bench;
use super::timing::{bracket, measure, seconds, take_turns};
use crate::Result;
use crate::processes::repository;

const SIDES: [&str; 2] = ["ours", "theirs"];
const EDITED: &str = "csrc/ops/muladd.cpp";

const SETUP: &str = "from glob import glob
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

# Python's own flags ask for debug information, which opforge's release profile does not.
flags = ['-O2', '-g0']
module = CppExtension('fused_ops._C', ['csrc/module.cpp', *glob('csrc/ops/*.cpp')], py_limited_api=True, extra_compile_args=flags)
setup(packages=['fused_ops'], ext_modules=[module], cmdclass={'build_ext': BuildExtension})
";

pub(super) fn run(bench: &Bench<'_>) -> Result {
    let lab = PathBuf::from(std::env::var_os("OPFORGE_LAB").ok_or("this case needs the lab: . tests/lab/env.sh")?);
    for side in SIDES {
        measure(bench.command("", "cp -r").arg(repository().join("examples/torch-ops")).arg(side))?;
        measure(&mut bench.command(side, "rm -rf build"))?;
        let mut python = Command::new(lab.join("torch/bin/python"));
        measure(python.args(["-m", "venv", "--system-site-packages"]).arg(bench.root.join(format!("{side}-env"))))?;
        bench.replace(&format!("{side}/{EDITED}"), "+ c;", "+ c + 0 * /*edit*/0;")?;
    }
    // A release build, as users get.
    measure(bench.command("", "ours-env/bin/pip install").arg(repository()))?;
    bench.write("theirs/setup.py", SETUP)?;
    // cpp_extension gives every source a C++ standard.
    std::fs::rename(bench.root.join("theirs/csrc/module.c"), bench.root.join("theirs/csrc/module.cpp"))?;
    bench.replace("theirs/pyproject.toml", "opforge.build", "setuptools.build_meta")?;
    bench.replace("theirs/pyproject.toml", "\"opforge\"", "\"setuptools\"")?;

    let cores = std::thread::available_parallelism()?.to_string();
    let both = || {
        SIDES.map(|side| {
            let mut pip =
                bench.command(side, &format!("../{side}-env/bin/pip install -v --no-build-isolation --no-deps ."));
            // Otherwise cpp_extension takes a ccache that happens to be installed.
            pip.env("TORCH_NO_COMPILER_WRAPPER", "1").env("MAX_JOBS", &cores).env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
            pip
        })
    };
    let first = bracket(both(), ["4 compiles", "[4/4]"], || bench.wipe("ours/build"))?;
    let edit = |round| {
        for side in SIDES {
            bench.replace(
                &format!("{side}/{EDITED}"),
                &format!("/*edit*/{round}"),
                &format!("/*edit*/{}", round + 1),
            )?;
        }
        Ok(())
    };
    let edited = take_turns(both(), ["1 compile", "[1/1]"], 3, edit)?;
    let unchanged = take_turns(both(), ["up to date", "no work to do"], 5, |_| Ok(()))?;
    for side in SIDES {
        measure(&mut bench.command(side, &format!("../{side}-env/bin/python -I check.py")))?;
    }

    bench.judge("first install", "s", first, 1.0);
    bench.judge("install after one edit", "s", seconds(&edited), 2.0);
    bench.judge("install after no edit", "s", seconds(&unchanged), 5.0);
    Ok(())
}
