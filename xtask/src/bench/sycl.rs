//! Many small SYCL libraries: from nothing, after an edit, and in a second checkout.

use super::timing::{bracket, measure, seconds, take_turns};
use super::{Bench, with_sycl_runtime};
use crate::Result;

const OPS: usize = 64;
const HEADER: &str = "#pragma once
#include <sycl/sycl.hpp>
template <class Op> struct Map {
  float *values;
  void operator()(sycl::id<1> at) const { values[at] = Op{}(values[at]); }
};
template <class Op> void map(sycl::queue &queue, float *values, size_t count) {
  queue.parallel_for(sycl::range<1>(count), Map<Op>{values}).wait();
}
";
const OP: &str = r#"#include "map.h"
struct Op@ { float operator()(float value) const { return sycl::fabs(value) + @ + /*edit*/0; } };
void op@(sycl::queue &queue, float *values, size_t count) { map<Op@>(queue, values, count); }
"#;
const OURS: &str = "opforge build --build-dir ours";

pub(super) fn write(bench: &Bench<'_>, directory: &str, is_foreign: bool) -> Result {
    let write = |path: &str, text: &str| bench.write(&format!("{directory}/{path}"), text);
    write("include/map.h", HEADER)?;
    (0..OPS).try_for_each(|op| write(&format!("ops/op{op}.cpp"), &OP.replace('@', &op.to_string())))?;
    let calls = (0..OPS).map(|op| format!("  void op{op}(sycl::queue &, float *, size_t); op{op}(queue, value, 1);\n"));
    let start = "sycl::queue queue; float *value = sycl::malloc_shared<float>(1, queue); *value = 0;";
    let calls: String = calls.collect();
    write(
        "main.cpp",
        &format!("#include \"map.h\"\nint main() {{\n  {start}\n{calls}  printf(\"%g\", *value);\n}}\n"),
    )?;
    let mode = if is_foreign { "cxx" } else { "sycl" };
    write(
        "opforge.toml",
        &format!(
            "sycl.host-compiler = '{mode}'\ndefaults = {{ include = 'include', language = 'sycl', pch = ['map.h'] }}\n\
             library.ops = {{ sources = 'ops/*.cpp', each = '{{stem}}' }}\n\
             executable.main = {{ sources = 'main.cpp', deps = 'ops' }}\n"
        ),
    )?;
    let flags = "-O2 -std=c++17 -fPIC -DNDEBUG";
    let host =
        format!("-fsycl-host-compiler=c++ \"-fsycl-host-compiler-options={flags} -I${{PROJECT_SOURCE_DIR}}/include\"");
    let host = if is_foreign { host.as_str() } else { "" };
    write(
        "CMakeLists.txt",
        &format!(
            "cmake_minimum_required(VERSION 3.20)\nproject(ops CXX)\ninclude_directories(include)\n\
             add_compile_options(-fsycl {flags} {host})\nadd_link_options(-fsycl -O2)\nadd_executable(main main.cpp)\n\
             foreach(op RANGE {})\n  add_library(op${{op}} SHARED ops/op${{op}}.cpp)\n  \
             target_link_libraries(main op${{op}})\nendforeach()\n",
            OPS - 1
        ),
    )
}

fn configure(bench: &Bench<'_>, directory: &str, more: &str) -> Result {
    measure(&mut bench.command(directory, &format!("cmake -GNinja -Btheirs -DCMAKE_CXX_COMPILER=icpx {more}")))
        .map(drop)
}

/// Each of the `programs` must print the sum of the ops' numbers, and `more`.
fn verify(bench: &Bench<'_>, programs: &[&str], more: usize) -> Result {
    for program in programs {
        let printed = measure(&mut with_sycl_runtime(bench.command("", program)))?.printed;
        if printed != ((0..OPS).sum::<usize>() + more).to_string() {
            return Err(format!("{program} printed {printed}").into());
        }
    }
    Ok(())
}

pub(super) fn run(bench: &Bench<'_>, is_foreign: bool) -> Result {
    write(bench, "first", is_foreign)?;
    configure(bench, "first", "")?;
    let both = || [bench.command("first", OURS), bench.ninja("first", "-C theirs")];
    let clean =
        bracket(both(), [&format!("{0} compiles and {0} links in", OPS + 1), "main"], || bench.wipe("first/ours"))?;
    bench.judge("clean build", "s", clean, 2.0);

    let edit =
        |round| bench.replace("first/ops/op7.cpp", &format!("/*edit*/{round}"), &format!("/*edit*/{}", round + 1));
    let edited = take_turns(both(), ["1 compile and 1 link", "op7"], 5, edit)?;
    bench.judge("edit one op", "s", seconds(&edited), 2.0);
    verify(bench, &["first/ours/bin/main", "first/theirs/main"], 5)
}

pub(super) fn checkout(bench: &Bench<'_>) -> Result {
    for (mode, is_foreign) in [("icpx", false), ("foreign", true)] {
        let build = |name: &str| -> Result<f64> {
            let directory = format!("{mode}-{name}");
            write(bench, &directory, is_foreign)?;
            let seconds = measure(&mut bench.command(&directory, OURS))?.seconds;
            verify(bench, &[&format!("{directory}/ours/bin/main")], 0).map(|()| seconds)
        };
        let [first, second] = [build("first")?, build("second")?];
        bench.judge(&format!("{mode}: second checkout, against the first"), "s", [second, first], 20.0);
        // ccache cannot serve a foreign host compiler.
        (!is_foreign).then(|| beside_ccache(bench, second)).transpose()?;
    }
    Ok(())
}

/// `ours` is the time of the second checkout.
fn beside_ccache(bench: &Bench<'_>, ours: f64) -> Result {
    let mut second = [ours, 0.0];
    for directory in ["cold", "warm"] {
        write(bench, directory, false)?;
        configure(bench, directory, "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")?;
        second[1] =
            measure(bench.ninja(directory, "-C theirs").env("CCACHE_BASEDIR", bench.root.join(directory)))?.seconds;
    }
    let statistics = measure(&mut bench.command("", "ccache --print-stats"))?.printed;
    if !statistics.lines().any(|line| line == format!("cache_miss\t{}", OPS + 1)) {
        return Err(format!("ccache did not serve the whole second checkout:\n{statistics}").into());
    }
    bench.judge("second checkout, against a warm ccache", "s", second, 1.0);
    verify(bench, &["warm/theirs/main"], 0)
}
