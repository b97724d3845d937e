//! Ops of the weight of a framework's, against ninja running the driver's commands: with no setting, and with `pch`.

use std::path::PathBuf;
use std::process::Command;

use super::Bench;
use super::own_project::hand_to_ninja;
use super::timing::{measure, median};
use crate::Result;

const OPS: usize = 16;
const ROUNDS: usize = 3;

/// As in a framework, each op has a kernel for each type, width of vector and kind of indexing. The unrolled indexing
/// gives ocloc about the share of the time that it has for real kernels.
const HEADER: &str = r#"#pragma once
#include <sycl/sycl.hpp>
#include <functional>
#include <map>
#include <regex>
#include <sstream>
struct Layout {
  int rank; unsigned sizes[12], strides[12];
  size_t offset(size_t at) const {
    size_t offset = 0;
#pragma unroll
    for (int axis = 0; axis < 12; ++axis) {
      if (axis == rank) break;
      offset += at % sizes[axis] * strides[axis];
      at /= sizes[axis];
    }
    return offset;
  }
};
struct Tensor { void *data; int type; size_t count; Layout layout; };
template <class T, class Op, int Width, bool Strided> struct Elementwise {
  T *data; size_t count; Layout layout; Op op;
  void operator()(sycl::nd_item<1> item) const {
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) {
      size_t at = item.get_global_id(0) * Width + lane;
      if (at < count) { T &value = data[Strided ? layout.offset(at) : at]; value = op(value); }
    }
  }
};
template <class T, int Width, bool Strided, class Op> void launch(sycl::queue &queue, Tensor tensor, Op op) {
  sycl::nd_range<1> range((tensor.count / Width / 64 + 1) * 64, 64);
  Elementwise<T, Op, Width, Strided> kernel{static_cast<T *>(tensor.data), tensor.count, tensor.layout, op};
  queue.submit([&](sycl::handler &handler) { handler.parallel_for(range, kernel); });
}
template <class T, class Op> void vectorised(sycl::queue &queue, Tensor tensor, Op op) {
  if (tensor.layout.rank > 1) launch<T, 4, true>(queue, tensor, op);
  else if (tensor.count % 8 == 0) launch<T, 8, false>(queue, tensor, op);
  else if (tensor.count % 4 == 0) launch<T, 4, false>(queue, tensor, op);
  else if (tensor.count % 2 == 0) launch<T, 2, false>(queue, tensor, op);
  else launch<T, 1, false>(queue, tensor, op);
}
template <class Op> void elementwise(sycl::queue &queue, Tensor tensor, Op op) {
  if (tensor.type == 0) vectorised<float>(queue, tensor, op);
  else if (tensor.type == 1) vectorised<sycl::half>(queue, tensor, op);
  else if (tensor.type == 2) vectorised<double>(queue, tensor, op);
  else vectorised<int>(queue, tensor, op);
}
"#;
const OP: &str = r#"#include "elementwise.h"
struct Forward@ { template <class T> T operator()(T x) const { return sycl::tanh(float(x)) * @ + /*kernel*/0; } };
struct Backward@ { template <class T> T operator()(T x) const { return sycl::exp(float(x)) / (@ + 1); } };
int op@(sycl::queue &queue, Tensor tensor, bool is_forward) {
  is_forward ? elementwise(queue, tensor, Forward@{}) : elementwise(queue, tensor, Backward@{});
  return /*host*/0;
}
"#;
const EXTENSION: &str = "#include <torch/all.h>
at::Tensor op@(const at::Tensor &x) { return x.mul(@).add(/*host*/0).relu(); }
";

/// One project, built into three directories.
struct Sides<'a> {
    bench: &'a Bench<'a>,
    /// opforge with no setting, opforge with `pch`, and ninja.
    commands: [Option<Command>; 3],
}

impl<'a> Sides<'a> {
    /// Returns the seconds of each clean build. With no `pch` there is no second side.
    fn build(bench: &'a Bench<'a>, manifest: &str, pch: Option<&str>) -> Result<(Self, [f64; 3])> {
        let line = pch.map_or(String::new(), |header| format!("defaults.when.pch.pch = ['{header}']\n"));
        bench.write("opforge.toml", format!("options.pch.default = false\n{line}{manifest}"))?;
        let ours = |more: &str| bench.command("", &format!("opforge build --message-format json --build-dir {more}"));
        let (mut plain, mut precompiled) = (ours("plain"), pch.map(|_| ours("precompiled -D pch=on")));
        let first = measure(&mut plain)?.seconds;
        // From the cache.
        let events = measure(&mut ours("theirs"))?.printed;
        let mut ninja = hand_to_ninja(bench, &bench.root, &events, "theirs")?;
        let third = measure(&mut ninja)?.seconds;
        let second = precompiled.as_mut().map(measure).transpose()?.map_or(0.0, |sample| sample.seconds);
        Ok((Self { bench, commands: [Some(plain), precompiled, Some(ninja)] }, [first, second, third]))
    }

    /// The median seconds of each side's build after an edit at `mark`.
    fn edit(&mut self, mark: &str) -> Result<[f64; 3]> {
        let mut seconds = [const { Vec::new() }; 3];
        for round in 0..ROUNDS {
            self.bench.replace("ops/op0.cpp", &format!("/*{mark}*/{round}"), &format!("/*{mark}*/{}", round + 1))?;
            for (command, seconds) in self.commands.iter_mut().zip(&mut seconds) {
                let Some(command) = command else {
                    seconds.push(0.0);
                    continue;
                };
                let sample = measure(command)?;
                if !sample.printed.contains("op0.cpp") {
                    return Err(format!("{command:?} did not compile the edited source").into());
                }
                seconds.push(sample.seconds);
            }
        }
        Ok(seconds.map(median))
    }

    fn judge(&self, what: &str, [plain, precompiled, ninja]: [f64; 3], targets: [Option<f64>; 2]) {
        for ((how, ours), target) in [("", plain), (", with pch", precompiled)].into_iter().zip(targets) {
            if let Some(target) = target {
                self.bench.judge(&format!("{what}{how}"), "s", [ours, ninja], target);
            }
        }
    }
}

/// Writes so many ops, and returns their manifest.
fn write_ops(bench: &Bench<'_>, count: usize, layout: &str, devices: &str) -> Result<String> {
    bench.write("include/elementwise.h", HEADER)?;
    for op in 0..count {
        bench.write(&format!("ops/op{op}.cpp"), OP.replace('@', &op.to_string()))?;
    }
    let gpus = if devices.is_empty() { String::new() } else { format!("targets = 'spir64'\ndevices = [{devices}]") };
    Ok(format!(
        "[library.ops]\nsources = 'ops/*.cpp'\nlanguage = 'sycl'\ninclude = 'include'\n{layout}\n\
         [sycl]\nhost-compiler = 'cxx'\n{gpus}\n"
    ))
}

const PER_OP: &str = "each = '{stem}'";
const PCH: Option<&str> = Some("elementwise.h");

pub(super) fn portable(bench: &Bench<'_>) -> Result {
    let (mut sides, clean) = Sides::build(bench, &write_ops(bench, OPS, PER_OP, "")?, PCH)?;
    sides.judge("clean build", clean, [Some(1.0), Some(1.4)]);
    let edited = sides.edit("kernel")?;
    sides.judge("edit a kernel", edited, [Some(1.4), Some(2.2)]);
    Ok(())
}

pub(super) fn one_gpu(bench: &Bench<'_>) -> Result {
    let (sides, clean) = Sides::build(bench, &write_ops(bench, OPS, PER_OP, "'pvc'")?, PCH)?;
    sides.judge("clean build", clean, [Some(1.15), Some(1.3)]);
    Ok(())
}

/// An edit reaches one library, so the ops are only as many as `pch` needs.
pub(super) fn six_gpus(bench: &Bench<'_>) -> Result {
    let devices = "'pvc', 'bmg', 'dg2', 'arl-h', 'mtl-h', 'lnl-m'";
    // dg2 has no doubles.
    let flags = "backend-flags = ['-options', '-cl-poison-unsupported-fp64-kernels']\n";
    let (mut sides, _) = Sides::build(bench, &(write_ops(bench, 4, PER_OP, devices)? + flags), PCH)?;
    let edited = sides.edit("host")?;
    sides.judge("edit host code", edited, [Some(3.0), Some(5.0)]);
    Ok(())
}

pub(super) fn merged(bench: &Bench<'_>) -> Result {
    let (mut sides, _) = Sides::build(bench, &write_ops(bench, OPS, "", "'pvc'")?, None)?;
    let edited = sides.edit("kernel")?;
    sides.judge("edit a kernel", edited, [Some(5.0), None]);
    Ok(())
}

pub(super) fn torch_headers(bench: &Bench<'_>) -> Result {
    let lab = PathBuf::from(std::env::var_os("OPFORGE_LAB").ok_or("this case needs the lab: . tests/lab/env.sh")?);
    for op in 0..12 {
        bench.write(&format!("ops/op{op}.cpp"), EXTENSION.replace('@', &op.to_string()))?;
    }
    let include = lab.join("torch/include");
    let include = [include.join("torch/csrc/api/include"), include];
    let manifest =
        format!("[library.ops]\nkind = 'static'\nsources = 'ops/*.cpp'\nstd = 'c++20'\ninclude = {include:?}\n");
    let (mut sides, clean) = Sides::build(bench, &manifest, Some("torch/all.h"))?;
    sides.judge("clean build", clean, [None, Some(1.8)]);
    sides.commands[0] = None;
    let edited = sides.edit("host")?;
    sides.judge("one edit", edited, [None, Some(2.5)]);
    Ok(())
}
