//! Runs the stages of a SYCL compile, with precompiled headers for each pass.

use std::sync::Arc;

use opforge_engine::{Action, Command, Disk, Graph};
use opforge_toolchains::{HERE, PrecompiledStages, SyclPrecompilation, may_come_late};

use super::{Precompile, Run, part};
use crate::event::ActionKind;
use crate::plan::builtin::Builtin;

/// Reading a precompiled header is mostly small allocations. With its heap on huge pages, a pass takes a tenth less.
/// A plain compile gains nothing.
const HEAP: (&str, &str) =
    ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432:glibc.malloc.mmap_threshold=33554432");

impl Precompile<'_> {
    pub(super) fn sycl_actions(&self, with: &SyclPrecompilation, graph: &Graph) -> Vec<Action> {
        let [integration_header, output] = with.host_header();
        let inputs = self.runner.files(graph, [&integration_header]);
        let builtin = Builtin::HostHeader { integration_header, includes: with.includes().to_owned() };
        let host_header = self.runner.builtin(graph, &builtin, inputs, &output);
        let host_header = Action { kind: ActionKind::Plan.name().into(), quiet: true, ..host_header };
        with.pieces().into_iter().map(|piece| self.action(graph, piece)).chain([host_header]).collect()
    }

    pub(super) fn compile_sycl(
        &self,
        with: &SyclPrecompilation,
        disk: &dyn Disk,
        command: &Command,
        run: Run<'_>,
    ) -> Option<Vec<u8>> {
        let [plain, precompiled] = with.probes().map(|files| files.map(|path| self.read(disk, &path)));
        if plain[0].is_none() || plain != precompiled {
            tracing::debug!("the probe comes out otherwise with the precompiled headers than without");
            return None;
        }
        let stages = self.runner.toolchain.precompiled_stages(self.compile(), with, !command.cosmetic.is_empty())?;
        let printed = self.run_stages(&stages, with, disk, command, run);
        for path in &stages.temporaries {
            let _ = disk.remove(&self.absolute(path));
        }
        let printed = String::from_utf8(printed?).map(|text| text.replace(&format!("{HERE}/"), "").into_bytes());
        Some(printed.unwrap_or_else(|error| error.into_bytes()))
    }

    fn run_stages(
        &self,
        stages: &PrecompiledStages,
        with: &SyclPrecompilation,
        disk: &dyn Disk,
        command: &Command,
        run: Run<'_>,
    ) -> Option<Vec<u8>> {
        let heap = opforge_base::env::var_os(HEAP.0).is_none().then(|| (HEAP.0.to_owned(), Some(HEAP.1.into())));
        let environment: Arc<[_]> = command.environment.iter().cloned().chain(heap).collect();
        let mut printed = Vec::new();
        let mut run_all = |stages: &[Vec<String>]| {
            for argv in stages {
                printed.extend(run(&Command { environment: environment.clone(), ..part(command, argv.clone()) })?);
            }
            Some(())
        };
        run_all(&stages.device)?;
        let [least, _] = with.host_header();
        let own = self.read(disk, &stages.integration_header).unwrap_or_default();
        run_all(if may_come_late(&own, &self.read(disk, &least)?) { &stages.host } else { &stages.plain_host })?;

        let mut list = self.read(disk, &stages.list).unwrap_or_default();
        for report in with.reports() {
            for header in report.parse(&self.read(disk, report.path())?).ok()? {
                list.extend(header.as_os_str().as_encoded_bytes());
                list.push(b'\n');
            }
        }
        disk.write(&self.absolute(&stages.list), &list).ok()?;
        Some(printed)
    }
}
