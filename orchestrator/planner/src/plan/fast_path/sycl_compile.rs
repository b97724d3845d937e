//! Runs the stages of a SYCL compile, with precompiled headers where `pch` asks for them.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Disk, Hasher};
use opforge_engine::{Command, FastPath, FileId, Graph, Round, Step};
use opforge_toolchains::sycl::{CompileStages, Integration, PROBE, SyclPrecompilation, have_same_code};
use opforge_toolchains::{Compile, Declined, HERE, HeaderReport, Language, Options, Stage};

use super::{Planning, Role, Run, Stop, copy, sets};
use crate::caching::is_remapped;
use crate::plan::rules::{CompileRule, Runner};

pub(super) struct SyclCompile<'a> {
    pub runner: &'a Runner,
    pub rule: CompileRule,
    /// Where the driver would list the headers.
    pub reports: Vec<HeaderReport>,
}

/// A set of precompiled headers that its probe vouches for.
struct Precompiled {
    set: Arc<SyclPrecompilation>,
    least_header: Vec<u8>,
    /// Precompiles for the host pass, which may not have ended yet.
    host: Round,
}

impl Planning<'_> {
    fn integration(&self, stages: &CompileStages, [header, footer]: [Utf8PathBuf; 2]) -> Result<Integration, Declined> {
        Ok(stages.visible_to_host(Integration { header: self.read(&header)?, footer: self.read(&footer)? }))
    }

    /// Has the driver compile the probe into `object`.
    pub(super) fn compile_probe(&self, options: &Options, object: &Utf8Path) -> Result<Stage, Stop> {
        let source = object.with_file_name("probe.cpp");
        self.need_files([(source.clone(), PROBE.into())])?;
        let compile = Compile { language: Language::Sycl, source: &source, object, options };
        let driver = self.runner.toolchain.compile(compile).map_err(|_| "the probe has no command")?;
        Ok(Stage::of_driver(driver, source, object))
    }

    /// The directory of the probe that is compiled with `options`, and linked with the command `link` if any.
    pub(super) fn probe_directory(&self, options: &Options, link: &[String]) -> Result<Utf8PathBuf, Declined> {
        let command = crate::plan::compile::command_digest(&self.runner.toolchain, Language::Sycl, options);
        let mut hasher = Hasher::default();
        hasher.field(command.map_err(|_| "the probe has no command")?.0).list(link);
        for (name, value) in self.command.environment.iter() {
            hasher.field(name).list(value.iter().map(|value| value.as_encoded_bytes()));
        }
        Ok(self.runner.paths.stages().join(format!("probes/{:.14}", hasher.finish())))
    }

    /// Runs the passes and the bundler.
    fn compile_in_stages(
        &self,
        stages: &CompileStages,
        source: &Utf8Path,
        precompiled: Option<Precompiled>,
    ) -> Result<(), Stop> {
        let (set, host_headers) = match precompiled {
            Some(Precompiled { set, least_header, host }) => (Some((set, least_header)), host.needed),
            None => (None, Vec::new()),
        };
        let text = self.read(source)?;
        let host_pass = |integration| match &set {
            Some((set, least_header)) => set.host_pass(stages, integration, &text, least_header),
            None => stages.host_pass(integration, &text),
        };
        // Where a pass fails with precompiled headers, only the driver can tell whether the source is at fault.
        let is_exact = self.role == Role::Stage && set.is_none();

        let mut passes = set.as_ref().map_or_else(|| stages.device_passes(), |(set, _)| set.device_passes(stages));
        let first = Round { is_exact, ..self.round(passes.pop()) };
        if !(self.is_done)(first.needed[0].outputs[0]) {
            let previous = self.integration(stages, stages.previous_integration_files()).ok();
            let is_ready = set.as_ref().is_none_or(|(set, _)| self.is_made(&set.host_output()));
            let speculative = previous.filter(|_| self.role == Role::Stage && is_ready);
            let speculative = speculative.map(|integration| self.action(host_pass(integration)));
            let early = self.round(passes).needed.into_iter().chain(host_headers).collect();
            return self.need(Round { early, speculative, ..first });
        }

        let host_pass = host_pass(self.integration(stages, stages.integration_files())?);
        let mut last = self.round(passes.into_iter().chain([host_pass, stages.bundle()]));
        last.needed.extend(host_headers);
        self.need(Round { is_exact, is_last: true, ..last })
    }

    /// Shows that the stages give what the driver gives, with this compiler and these flags.
    fn probe_compile(&self) -> Result<(), Stop> {
        let planning = Planning { role: Role::Probe, ..*self };
        let options = self.runner.toolchain.probe_options(self.runner.options(self.options));
        let directory = self.probe_directory(&options, &[])?;
        let (source, object) = (directory.join("probe.cpp"), directory.join("probe.o"));
        let driver = planning.compile_probe(&options, &object)?;
        let stages = self.runner.memos.compiles.get(&directory, || {
            let compile = Compile { language: Language::Sycl, source: &source, object: &object, options: &options };
            self.runner.toolchain.compile_stages(compile, &self.command.environment, &directory, "probe")
        })?;
        planning.need(planning.round([driver].into_iter().chain(stages.device_passes())))?;
        planning.compile_in_stages(&stages, &source, None)?;
        match have_same_code(&self.read(&object)?, &self.read(&stages.bundled())?) {
            true => Ok(()),
            false => Err("its stages do not make of a probe what it makes".into()),
        }
    }

    /// Precompiles the headers, and shows that a probe comes out the same with them as without.
    fn precompile(&self, name: &str) -> Result<Precompiled, Stop> {
        let (Runner { toolchain, memos, paths, .. }, options) = (self.runner, self.runner.options(self.options));
        if !is_remapped(self.command) {
            return Err("a flag needs the real name of the directory".into());
        }
        let (directory, subject) = (paths.precompiled().join(name), sets::subject(options));
        let planning = Planning { role: Role::Precompile, subject: &subject, ..*self };
        planning.need_files(toolchain.sycl_precompilation_files(options, &directory))?;
        let environment = &self.command.environment;
        let set =
            memos.sycl_sets.get(&directory, || toolchain.sycl_precompilation(options, environment, &directory))?;

        let least = set.least_header();
        let least_header = least.outputs[0].clone();
        planning.need(planning.round([least]))?;
        let least_header = self.read(&least_header)?;
        let host = || planning.round([set.for_host_pass(&least_header)]);
        let (probes, passes) = (set.probes(), set.device_probes());
        let bitcode = passes.each_ref().map(|pass| pass.outputs[0].clone());
        let device = planning.round(set.for_device_passes().into_iter().chain(passes));
        planning.need(Round { early: host().needed, ..device })?;

        let are_same =
            |[plain, precompiled]: &[Utf8PathBuf; 2]| self.is_made(plain) && self.read(plain) == self.read(precompiled);
        let [plain, precompiled] = probes.each_ref().map(|probe| self.integration(probe, probe.integration_files()));
        let integration = [plain?, precompiled?];
        // The footer lists the specialization constants and device globals that the headers declare, used or not.
        let mut is_sound = are_same(&bitcode) && integration[0].footer == integration[1].footer;
        if is_sound && !set.has_foreign_host() {
            let passes = set.host_probes(integration);
            let objects = passes.each_ref().map(|pass| pass.outputs[0].clone());
            let mut round = planning.round(passes);
            round.needed.extend(host().needed);
            planning.need(round)?;
            is_sound = are_same(&objects);
        }
        match is_sound {
            true => Ok(Precompiled { host: host(), set, least_header }),
            false => Err("a probe does not come out the same with them precompiled".into()),
        }
    }
}

impl SyclCompile<'_> {
    fn directory(&self) -> Utf8PathBuf {
        self.runner.paths.stages().join(self.rule.object.file_name().unwrap_or_default())
    }

    fn stages(&self, command: &Command, is_precompiled: bool) -> Result<Arc<CompileStages>, Declined> {
        let (Runner { toolchain, memos, .. }, directory) = (self.runner, self.directory());
        let memo = if is_precompiled { &memos.bare_compiles } else { &memos.compiles };
        memo.get(&directory, || {
            let compile = self.runner.compile(&self.rule);
            let pch = if is_precompiled { Vec::new() } else { compile.options.pch.clone() };
            let options = Options { pch, ..compile.options.clone() };
            // Another project may have a source of this path and flags, but not in a loaded library of this name.
            let unique = Hasher::default().list(self.rule.object.file_name()).field(&self.rule.target).finish();
            let unique = format!("{unique:.16}");
            toolchain.compile_stages(
                Compile { options: &options, ..compile },
                &command.environment,
                &directory,
                &unique,
            )
        })
    }

    fn plan(&self, planning: &Planning<'_>) -> Result<(), Stop> {
        planning.require_stages()?;
        planning.probe_compile()?;
        let precompiled = match self.rule.precompiled.as_ref().map(|name| planning.precompile(name)) {
            Some(Ok(precompiled)) => Some(precompiled),
            Some(Err(Stop::Decline(reason))) => {
                if self.runner.memos.is_first_note(self.directory()) {
                    tracing::info!("{}: the headers of `pch` are read as text, since {reason}", self.rule.source);
                }
                None
            }
            Some(Err(wait)) => return Err(wait),
            None => None,
        };
        let stages = self.stages(planning.command, precompiled.is_some())?;
        planning.compile_in_stages(&stages, &self.rule.source, precompiled)
    }
}

impl FastPath for SyclCompile<'_> {
    fn next(&self, disk: &dyn Disk, command: &Command, graph: &Graph, is_done: &dyn Fn(FileId) -> bool) -> Step {
        let (runner, &CompileRule { language, options, ref source, .. }) = (self.runner, &self.rule);
        let (subject, role) = (source.as_str(), Role::Stage);
        let planning = Planning { runner, disk, command, graph, is_done, language, options, subject, role };
        planning.conclude(self.plan(&planning), "the driver runs")
    }

    fn take(&self, disk: &dyn Disk, _: &Command, printed: &[u8], _: Run<'_>) -> Option<Vec<u8>> {
        let (Runner { memos, paths, .. }, directory) = (self.runner, self.directory());
        let bare = memos.bare_compiles.known(&directory);
        let set = bare.as_ref().and(self.rule.precompiled.as_ref());
        let set = set.and_then(|name| memos.sycl_sets.known(&paths.precompiled().join(name)));
        let stages = bare.or_else(|| memos.compiles.known(&directory))?;
        copy(self.runner, disk, &stages.bundled(), &self.rule.object)?;

        let mut list = Vec::new();
        for report in stages.reports().chain(set.iter().flat_map(|set| set.reports())) {
            for header in
                report.parse_in(paths.root.as_ref(), &disk.read(paths.absolute(report.path()).as_ref()).ok()?).ok()?
            {
                list.extend(header.as_os_str().as_encoded_bytes());
                list.push(b'\n');
            }
        }
        for report in &self.reports {
            let text: &[u8] = if matches!(report, HeaderReport::List(_)) { &list } else { b"object:\n" };
            disk.write(paths.absolute(report.path()).as_ref(), text).ok()?;
        }
        // A precompiled header holds its files by absolute paths.
        let printed = match str::from_utf8(printed) {
            Ok(text) if set.is_some() => text.replace(&format!("{HERE}/"), "").into_bytes(),
            _ => printed.to_vec(),
        };
        Some([stages.warnings.as_bytes(), &printed].concat())
    }
}
