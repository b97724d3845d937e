//! Compiles a C++ source with the headers of `pch` precompiled.

use std::sync::Arc;

use opforge_engine::{Command, Disk, FastPath, FileId, Graph, Step};
use opforge_toolchains::{CxxPrecompilation, Declined};

use super::{Planning, Role, Run, Stop, part, sets};
use crate::plan::rules::{CompileRule, Runner};

pub(super) struct CxxCompile<'a> {
    pub runner: &'a Runner,
    pub rule: CompileRule,
}

impl CxxCompile<'_> {
    fn set(&self) -> Result<Arc<CxxPrecompilation>, Declined> {
        let Runner { paths, toolchain, memos, .. } = self.runner;
        let directory = paths.precompiled().join(self.rule.precompiled.as_deref().unwrap_or_default());
        memos
            .cxx_sets
            .get(&directory, || toolchain.cxx_precompilation(self.runner.options(self.rule.options), &directory))
    }

    fn plan(&self, planning: &Planning<'_>) -> Result<(), Stop> {
        planning.require_plain_command()?;
        let set = self.set()?;
        let subject = sets::subject(self.runner.options(self.rule.options));
        planning.need(Planning { subject: &subject, ..*planning }.round([set.stage()]))?;
        match planning.is_made(set.report().path()) {
            true => Ok(()),
            false => Err("they do not compile by themselves".into()),
        }
    }
}

impl FastPath for CxxCompile<'_> {
    fn next(&self, disk: &dyn Disk, command: &Command, graph: &Graph, is_done: &dyn Fn(FileId) -> bool) -> Step {
        let (runner, &CompileRule { language, options, ref source, .. }) = (self.runner, &self.rule);
        let (subject, role) = (source.as_str(), Role::Precompile);
        let planning = Planning { runner, disk, command, graph, is_done, language, options, subject, role };
        planning.conclude(self.plan(&planning), "the headers of `pch` are read as text")
    }

    fn take(&self, disk: &dyn Disk, command: &Command, _: &[u8], run: Run<'_>) -> Option<Vec<u8>> {
        let (set, paths) = (self.set().ok()?, &self.runner.paths);
        let precompiled_headers = disk.read(paths.absolute(set.report().path()).as_ref()).ok()?;
        let invocation = self.runner.toolchain.precompiled_compile(self.runner.compile(&self.rule), &set)?;
        let Some(printed) = run(&Command { cosmetic: command.cosmetic.clone(), ..part(command, invocation.argv) })
        else {
            tracing::debug!("{} is compiled again, without its precompiled headers", self.rule.source);
            return None;
        };
        let depfile = paths.absolute(invocation.headers.first()?.path());
        disk.append(depfile.as_ref(), &[b"\n", &precompiled_headers[..]].concat()).ok()?;
        Some(printed)
    }
}
