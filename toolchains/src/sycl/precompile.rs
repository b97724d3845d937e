//! Precompiled headers for the passes of a SYCL compile, which icpx's driver cannot make or use.
//!
//! They may be used only if a probe that was compiled with them is the same, byte for byte, as one compiled without.

use camino::{Utf8Path, Utf8PathBuf};

use super::compile::{CompileStages, Integration, is_forced_include};
use super::plan::{Words, temporary, without};
use crate::intent::{Compile, Language, Options, Variables};
use crate::reports::HeaderReport;
use crate::stage::{Declined, HERE, Stage, StageWork, guess};
use crate::tool::{Family, words};
use crate::toolchain::Toolchain;

const PROBE: &str = "probe.cpp";
const AFTER: &str = "after.hpp";
/// An integration header declares the kernels' types with their attributes. After the headers that define those types,
/// that would give warnings which the plain compile does not.
const SILENCE: &[u8] = b"#pragma GCC system_header\n";

/// The headers of `pch`, and the files that come of precompiling them with one set of options.
pub struct SyclPrecompilation {
    directory: Utf8PathBuf,
    headers: Vec<String>,
    includes: String,
    /// Of the probe.
    stages: CompileStages,
    has_clang_host: bool,
}

impl Toolchain {
    /// The files that must be written to `directory` before [`Self::sycl_precompilation`].
    pub fn sycl_precompilation_files(&self, options: &Options, directory: &Utf8Path) -> [(Utf8PathBuf, Vec<u8>); 2] {
        let probe = self.includes(options) + include_str!("precompiled_probe.cpp");
        [(directory.join(PROBE), probe.into()), (directory.join(AFTER), include_str!("after.hpp").into())]
    }

    pub fn sycl_precompilation(
        &self,
        options: &Options,
        environment: &Variables,
        directory: &Utf8Path,
    ) -> Result<SyclPrecompilation, Declined> {
        let (source, object) = (directory.join(PROBE), directory.join("probe.o"));
        let bare = Options { pch: Vec::new(), ..options.clone() };
        let compile = Compile { language: Language::Sycl, source: &source, object: &object, options: &bare };
        let stages = self.compile_stages(compile, environment, directory, "probe")?;
        let is_debug = |word: &String| word.starts_with("-debug-info-kind=") || word.starts_with("-g") && word != "-g0";
        let is_forced = |pair: &[String]| is_forced_include(&pair[0]) && temporary(&pair[1]).is_none();
        for pass in stages.device.iter().chain([&stages.host]) {
            if pass.iter().any(is_debug) {
                return Err("icpx would write less debug information");
            }
            if pass.windows(2).any(is_forced) {
                return Err("a flag forces another include");
            }
        }
        Ok(SyclPrecompilation {
            directory: directory.to_owned(),
            headers: options.pch.clone(),
            includes: self.includes(options),
            stages,
            has_clang_host: self.compiler(Language::Cxx).is_ok_and(|host| host.family == Family::Clang),
        })
    }

    fn includes(&self, options: &Options) -> String {
        // A forced include is sought in the compiler's directory first.
        let include = |header: &String| match self.directory.join(header).is_file() {
            true => format!("#include \"{}\"\n", Utf8Path::new(HERE).join(header)),
            false => format!("#include \"{header}\"\n"),
        };
        options.pch.iter().map(include).collect()
    }
}

impl SyclPrecompilation {
    fn device_output(&self, index: usize) -> Utf8PathBuf {
        self.directory.join(format!("device{index}.pch"))
    }

    fn host_source(&self) -> Utf8PathBuf {
        self.directory.join("host.hpp")
    }

    pub fn host_output(&self) -> Utf8PathBuf {
        self.directory.join(if self.stages.has_foreign_host() { "host.hpp.gch" } else { "host.pch" })
    }

    pub fn has_foreign_host(&self) -> bool {
        self.stages.has_foreign_host()
    }

    /// Where each pass has listed the headers that it precompiled. The host pass is the last.
    pub fn reports(&self) -> Vec<HeaderReport> {
        self.stages.reports().collect()
    }

    /// `pass` with no source, and nothing that it would write.
    fn bare(&self, pass: &[String]) -> Words {
        let files =
            ["-o", "-x", "-dependency-filter", "-include", "-include-internal-header", "-include-internal-footer"];
        let mut words = without(pass, &files, &["-emit-"]);
        let probe = self.directory.join(PROBE);
        words.retain(|word| temporary(word).is_none() && word.trim_start_matches("./") != probe);
        words
    }

    /// `index` counts the device passes and then the host pass.
    fn precompile(&self, index: usize, source: Utf8PathBuf, text: String, output: Utf8PathBuf) -> Stage {
        let report = self.reports().swap_remove(index);
        let (device, depfile) = (self.stages.device.get(index), report.path().to_owned());
        let mut command = self.bare(device.unwrap_or(&self.stages.host));
        // With no dates in it, it lasts through a touch, and serves another checkout.
        command.extend(match device.is_none() && self.has_foreign_host() {
            true if self.has_clang_host => words!["-Xclang", "-fno-pch-timestamp", "-MF", depfile],
            true => words!["-MF", depfile],
            false => {
                words!["-emit-pch", "-fno-pch-timestamp", "-fpch-instantiate-templates", "-dependency-file", depfile]
            }
        });
        command.extend(words!["-MT", "header", "-o", output, "-x", "c++-header", source]);
        Stage {
            name: if device.is_some() { "device pass" } else { "host pass" }.to_owned(),
            commands: vec![command],
            outputs: vec![output, depfile],
            files: vec![(source.clone(), text.into())],
            work: StageWork::Pass(source, report),
            movable: Some(Vec::new()),
            guess: guess(10.0, 2048),
            ..Stage::default()
        }
    }

    pub fn for_device_passes(&self) -> Vec<Stage> {
        let stage = |index| {
            let text = [include_str!("before.hpp"), &self.includes].concat();
            self.precompile(index, self.directory.join(format!("device{index}.hpp")), text, self.device_output(index))
        };
        (0..self.stages.device.len()).map(stage).collect()
    }

    /// Its output is the least integration header: that of a source with one kernel and no includes.
    pub fn least_header(&self) -> Stage {
        let (header, source) = (self.directory.join("least.h"), self.directory.join("least.cpp"));
        let mut command = without(&self.bare(&self.stages.device[0]), &[], &["-sys-header-deps"]);
        command.extend(words!["-w", "-fsyntax-only", format!("-fsycl-int-header={header}"), "-x", "c++", source]);
        let files = vec![(source, super::PROBE.into())];
        Stage { commands: vec![command], outputs: vec![header], files, movable: Some(Vec::new()), ..Stage::default() }
    }

    /// The host pass reads an integration header before any source, so its headers follow the start of the `least`.
    pub fn for_host_pass(&self, least: &[u8]) -> Stage {
        let text = preamble(least) + &self.includes;
        self.precompile(self.stages.device.len(), self.host_source(), text, self.host_output())
    }

    /// The device passes of `stages`, which must be those of a compile without `pch`.
    pub fn device_passes(&self, stages: &CompileStages) -> Vec<Stage> {
        let mut passes = stages.device_passes();
        for (index, pass) in passes.iter_mut().enumerate() {
            use_clang_pch(pass, self.device_output(index), &self.directory.join(AFTER));
            pass.inputs.push(self.directory.join(AFTER));
        }
        passes
    }

    /// Its host pass, with the headers as text unless the integration header may come after them.
    pub fn host_pass(
        &self,
        stages: &CompileStages,
        mut integration: Integration,
        source: &[u8],
        least: &[u8],
    ) -> Stage {
        // It may be the one that the last host pass got.
        if let Some(own) = integration.header.strip_prefix(SILENCE) {
            integration.header = own.to_vec();
        }
        let is_precompiled = may_come_late(&integration.header, least);
        let mut pass = stages.host_pass(integration, source);
        match pass.commands.last_mut() {
            Some(command) if !is_precompiled => {
                command.extend(self.headers.iter().flat_map(|header| words!["-include", header]))
            }
            _ => self.use_in_host_pass(&mut pass),
        }
        pass
    }

    fn use_in_host_pass(&self, pass: &mut Stage) {
        pass.files[0].1.splice(..0, SILENCE.iter().copied());
        if let [_, command] = &mut pass.commands[..] {
            command.splice(1..1, words!["-include", self.host_source()]);
            pass.inputs.push(self.host_output());
        } else {
            // Beside a precompiled header, the usual option is silently ignored, and the kernels are lost.
            pass.commands[0] = without(&pass.commands[0], &["-include-internal-header"], &[]);
            let header = pass.files[0].0.clone();
            use_clang_pch(pass, self.host_output(), &header);
        }
    }

    /// The stages of the probe without the precompiled headers, and with them.
    pub fn probes(&self) -> [CompileStages; 2] {
        ["plain", "precompiled"].map(|way| {
            let mut stages = self.stages.clone();
            stages.directory = self.directory.join(way);
            for pass in stages.device.iter_mut().chain([&mut stages.host]) {
                // The order of each value's uses is no part of the code.
                *pass = [without(pass, &[], &["-emit-llvm-uselists"]), words!["-w"]].concat();
            }
            // No source with this initialiser has its host pass precompiled, so here it is a declaration. Otherwise it
            // would change places with those of the headers, of which <iostream> has one.
            stages.host.push("-D__sycl_device_global_registrar=opforge_probe_registrar()".to_owned());
            stages
        })
    }

    /// The last device pass of each of the [`Self::probes`].
    pub fn device_probes(&self) -> [Stage; 2] {
        let [plain, precompiled] = self.probes();
        let passes = [("probe", plain.device_passes()), ("probe with them", self.device_passes(&precompiled))];
        passes.map(|(name, mut passes)| Stage { name: name.to_owned(), ..passes.swap_remove(passes.len() - 1) })
    }

    /// The host pass of each. Only icpx needs them: with any other compiler, this is its own supported feature.
    pub fn host_probes(&self, integration: [Integration; 2]) -> [Stage; 2] {
        let ([plain, precompiled], [first, second]) = (self.probes(), integration);
        let (plain, mut precompiled) = (plain.host_pass(first, b""), precompiled.host_pass(second, b""));
        self.use_in_host_pass(&mut precompiled);
        let named = |name: &str, stage| Stage { name: name.to_owned(), ..stage };
        [named("host probe", plain), named("host probe with them", precompiled)]
    }
}

fn use_clang_pch(pass: &mut Stage, precompiled: Utf8PathBuf, then: &Utf8Path) {
    // A precompiled header holds its files by absolute paths, which `__builtin_FILE` would show.
    let map = format!("-fmacro-prefix-map={HERE}/=");
    pass.commands[0].extend(words!["-include-pch", precompiled, map, "-include", then]);
    pass.inputs.push(precompiled);
}

/// The directives that an integration header starts with.
fn preamble(integration_header: &[u8]) -> String {
    let text = String::from_utf8_lossy(integration_header);
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
    lines.take_while(|line| line.starts_with('#')).flat_map(|line| [line, "\n"]).collect()
}

/// Whether the host pass may read an integration header after headers that were precompiled with the [`preamble`] of
/// `least`, where it would read it before them. One with an initialiser must run that before theirs.
fn may_come_late(integration_header: &[u8], least: &[u8]) -> bool {
    let text = String::from_utf8_lossy(integration_header);
    let is_initialiser = |line: &str| line.ends_with("_registrar;") || line.ends_with("Updater updater;");
    preamble(integration_header) == preamble(least) && !text.lines().any(is_initialiser)
}
