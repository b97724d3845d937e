//! Compiles a C++ source with the headers of `pch` precompiled.

use std::sync::Arc;

use camino::Utf8Path;
use opforge_base::Disk;
use opforge_engine::{Command, FastPath, FileId, Graph, Step};
use opforge_toolchains::{CxxPrecompilation, Declined, PchObject};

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
        planning.require_known_files()?;
        if self.rule.starts_plain && !planning.is_made(&self.rule.object) {
            return Err("it is compiled while they are being precompiled".into());
        }
        let set = self.set()?;
        let subject = sets::subject(self.runner.options(self.rule.options));
        let planning = Planning { subject: &subject, ..*planning };
        planning.need(planning.round([set.stage()]))?;
        if !planning.is_made(set.report().path()) {
            return Err("they do not compile by themselves".into());
        }
        let Some(path) = set.object() else { return Ok(()) };
        let object = PchObject::read(&planning.read(path)?).ok_or("cl's object of them cannot be read")?;
        planning.need_files([(set.pragmas(), object.pragmas().into_bytes())])?;
        let probe = self.runner.toolchain.precompiled_probe(&set).ok_or("the probe has no command")?;
        let probed = probe.outputs[0].clone();
        planning.need(planning.round([probe]))?;
        match object.is_not_needed_by(&planning.read(&probed)?) {
            true => Ok(()),
            false => Err("cl keeps an initialiser or an export of theirs in an object of its own".into()),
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
        let read = |path: &Utf8Path| disk.read(paths.absolute(path).as_ref()).ok();
        let precompiled_headers = read(set.report().path())?;
        let invocation = self.runner.toolchain.precompiled_compile(self.runner.compile(&self.rule), &set)?;
        let printed = run(&Command { cosmetic: command.cosmetic.clone(), ..part(command, invocation.argv) });
        let is_whole = || match set.object() {
            Some(path) => Some(PchObject::read(&read(path)?)?.is_not_needed_by(&read(&self.rule.object)?)),
            None => Some(true),
        };
        if printed.is_none() || is_whole() != Some(true) {
            tracing::debug!("{} is compiled again, without its precompiled headers", self.rule.source);
            return None;
        }
        let report = invocation.headers.first()?;
        let all_headers = report.join(&read(report.path())?, &precompiled_headers)?;
        disk.write(paths.absolute(report.path()).as_ref(), &all_headers).ok()?;
        printed
    }
}
