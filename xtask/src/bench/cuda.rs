//! An edit to one CUDA source that is built for four architectures.

use super::Bench;
use super::timing::{measure, seconds, take_turns};
use crate::Result;

const SOURCE: &str = "template <int N> __global__ void smooth(float *values, int count) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = /*edit*/0;
  for (int step = 0; step < N; ++step) sum += sinf(values[(at + step) % count]);
  values[at] = sum;
}
void run(float *values, int count) { smooth<3><<<1, count>>>(values, count); smooth<9><<<1, count>>>(values, count); }
";

pub(super) fn run(bench: &Bench<'_>) -> Result {
    bench.write("op.cu", SOURCE)?;
    bench.write("opforge.toml", "cuda.archs = ['75', '80', '86', '90']\nlibrary.op.sources = 'op.cu'")?;
    bench.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nset(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 90)\n\
         project(op CUDA)\nadd_compile_options(-O2 -DNDEBUG)\nadd_library(op SHARED op.cu)\n",
    )?;
    measure(&mut bench.command("", "cmake -GNinja -Btheirs"))?;
    let both = || ["opforge build --build-dir ours", "ninja -C theirs"].map(|line| bench.command("", line));
    take_turns(both(), ["finished", "libop"], 1, |_| Ok(()))?;
    let edit = |round| bench.replace("op.cu", &format!("/*edit*/{round}"), &format!("/*edit*/{}", round + 1));
    let edited = take_turns(both(), ["1 compile", "op.cu"], 5, edit)?;
    for library in ["ours/lib/libop.so", "theirs/libop.so"] {
        let images = measure(&mut bench.command("", &format!("cuobjdump --list-elf {library}")))?.printed;
        if !["sm_75", "sm_80", "sm_86", "sm_90"].iter().all(|arch| images.contains(arch)) {
            return Err(format!("{library} holds:\n{images}").into());
        }
    }
    bench.judge("edit one source", "s", seconds(&edited), 1.3);
    Ok(())
}
