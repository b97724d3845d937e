//! Precompiled headers for both passes of a SYCL compile, which icpx's driver cannot make or use.
//!
//! So the driver is asked for its stages, and those are run with changes. Intel does not support that. The caller must
//! use a set of headers only if a probe that was compiled with them is the same, byte for byte, as one compiled without.

use camino::{Utf8Path, Utf8PathBuf};

use super::stages::{Role, Stages, Words, role, without};
use super::{HERE, Piece};
use crate::intent::{Compile, Invocation, Language, Options};
use crate::reports::HeaderReport;
use crate::target::Abi;
use crate::tool::{Family, Variables, beside, words};
use crate::toolchain::Toolchain;

const NOTHING: &str = "/dev/null";

/// Some `#include` lines, and the files that come of precompiling them with one set of options.
pub struct SyclPrecompilation {
    stem: Utf8PathBuf,
    includes: String,
    /// Of the probe.
    stages: Stages,
    driver: Invocation,
    has_clang_host: bool,
}

/// A compile that uses precompiled headers.
pub struct PrecompiledStages {
    pub device: Vec<Words>,
    /// These may run only if the integration header [`may_come_late`](super::may_come_late).
    pub host: Vec<Words>,
    /// For any other, such as the empty one of a source with no kernel.
    pub plain_host: Vec<Words>,
    pub integration_header: Utf8PathBuf,
    pub temporaries: Vec<Utf8PathBuf>,
    /// To which the headers that were precompiled must be added, a line each.
    pub list: Utf8PathBuf,
}

impl Toolchain {
    /// An error says why the result could not be the plain compile's.
    pub fn sycl_precompilation(&self, options: &Options, stem: &Utf8Path) -> Result<SyclPrecompilation, &'static str> {
        let host = self.compiler(Language::Cxx).map_err(|_| "there is no host compiler")?;
        if self.target.abi != Abi::Linux {
            return Err("SYCL headers are precompiled only for Linux");
        }
        // A forced include is sought in the compiler's directory first.
        let include = |header: &String| match self.directory.join(header).is_file() {
            true => format!("#include \"{}\"\n", Utf8Path::new(HERE).join(header)),
            false => format!("#include \"{header}\"\n"),
        };
        let includes = options.pch.iter().map(include).collect();
        let (object, source) = (beside(stem, ".probe.o"), beside(stem, ".probe.cpp"));
        let (mut driver, mut stages) = self
            .stages(Compile { language: Language::Sycl, source: NOTHING.into(), object: &object, options })
            .ok_or("the driver's stages have an unknown shape")?;
        let is_debug = |word: &String| word.starts_with("-debug-info-kind=") || word.starts_with("-g") && word != "-g0";
        let is_forced = |pair: &[String]| {
            ["-include", "--include", "-imacros"].iter().any(|start| pair[0].starts_with(start))
                && !pair[0].starts_with("-include-internal-")
                && pair[1] != stages.integration_header
        };
        if stages.passes().any(|(_, stage)| stage.iter().any(is_debug)) {
            return Err("icpx would write less debug information");
        }
        if stages.passes().any(|(_, stage)| stage.windows(2).any(is_forced)) {
            return Err("a flag forces another include");
        }
        for stage in &mut stages.all {
            // The driver gives a foreign host compiler the source's folder.
            if let Some(at) = stage.windows(2).position(|pair| pair == ["-iquote", "/dev"]) {
                stage.drain(at..at + 2);
            }
            for word in stage.iter_mut() {
                *word = match word.starts_with("-fsycl-unique-prefix=") {
                    true => "-fsycl-unique-prefix=uidprobe".to_owned(),
                    false => word.strip_suffix(NOTHING).map_or(word.clone(), |start| format!("{start}{source}")),
                };
            }
        }
        let programs = stages.all.iter().map(|stage| Utf8PathBuf::from(&stage[0]));
        driver.tools.extend(programs.filter(|program| !driver.tools.contains(program)).collect::<Vec<_>>());
        Ok(SyclPrecompilation {
            stem: stem.to_owned(),
            includes,
            stages,
            driver,
            has_clang_host: host.family == Family::Clang,
        })
    }

    pub fn precompiled_stages(
        &self,
        compile: Compile<'_>,
        with: &SyclPrecompilation,
        color: bool,
    ) -> Option<PrecompiledStages> {
        let (driver, stages) = self.stages(compile)?;
        let roles = |stages: &Stages| stages.all.iter().map(|stage| role(stage)).collect::<Vec<_>>();
        let last_device = roles(&stages).iter().rposition(|&role| role == Role::Device)?;
        (roles(&stages) == roles(&with.stages)).then_some(())?;
        let list = driver.headers.iter().find(|report| matches!(report, HeaderReport::List(_)))?.path().to_owned();
        let mut device = with.with_headers(&stages);
        let passes = device.iter_mut().filter(|stage| color && matches!(role(stage), Role::Device | Role::Host));
        passes.for_each(|stage| stage.extend(driver.color.iter().cloned()));
        let Stages { mut all, integration_header, temporaries } = stages;
        for stage in all.iter_mut().filter(|stage| matches!(role(stage), Role::Host | Role::ForeignHost)) {
            stage.extend(compile.options.pch.iter().flat_map(|header| words!["-include", header]));
        }
        let [host, plain_host] = [&mut device, &mut all].map(|stages| stages.split_off(last_device + 1));
        Some(PrecompiledStages { device, host, plain_host, integration_header, temporaries, list })
    }

    /// Without the forced includes that the precompiled headers stand for.
    fn stages(&self, compile: Compile<'_>) -> Option<(Invocation, Stages)> {
        let options = Options { pch: Vec::new(), ..compile.options.clone() };
        let driver = self.compile(Compile { options: &options, ..compile }).ok()?;
        let pwd = ("PWD".to_owned(), Some(HERE.into()));
        let environment: Variables = driver.environment.iter().cloned().chain([pwd]).collect();
        let stages = Stages::ask(&Invocation { environment, ..driver.clone() }, &self.directory, compile.object)?;
        Some((driver, stages))
    }
}

impl SyclPrecompilation {
    fn path(&self, suffix: &str) -> Utf8PathBuf {
        beside(&self.stem, suffix)
    }

    pub fn includes(&self) -> &str {
        &self.includes
    }

    /// The integration header of a source with no headers, and the host pass's source. The caller writes the second: the
    /// [`preamble`](super::preamble) of the first, and then the includes.
    pub fn host_header(&self) -> [Utf8PathBuf; 2] {
        [self.path(".least.h"), self.path(".host.hpp")]
    }

    /// The probe's object and integration footer, without and with the precompiled headers. The footer lists the
    /// specialization constants and device globals that the headers declare, even where no code uses them.
    pub fn probes(&self) -> [[Utf8PathBuf; 2]; 2] {
        [".plain", ".precompiled"].map(|way| [".o", ".footer.h"].map(|end| self.path(&format!("{way}{end}"))))
    }

    /// Where each pass has listed the headers that it precompiled.
    pub fn reports(&self) -> impl Iterator<Item = HeaderReport> {
        self.stages.passes().map(|(index, _)| HeaderReport::Depfile(self.path(&format!(".{index}.d"))))
    }

    pub fn pieces(&self) -> Vec<Piece> {
        let passes = self.stages.passes().zip(self.reports());
        let mut pieces: Vec<Piece> = passes.map(|((index, stage), report)| self.pass(index, stage, report)).collect();
        let ([plain, precompiled], after) = (self.probes(), self.path(".after.hpp"));
        let mut second = self.probe(self.with_headers(&self.stages), "probe with them", precompiled);
        // Both use the same temporaries, whose names are in the object.
        second.inputs = pieces.iter().map(|piece| piece.outputs[0].clone()).chain([plain[0].clone()]).collect();
        second.invocation.files.push((after, include_str!("after.hpp").into()));
        let first = Piece { readings: 2, ..self.probe(self.stages.all.clone(), "probe", plain) };
        pieces.extend([self.least(), first, second]);
        pieces
    }

    fn piece(&self, name: &'static str, argv: Words, source: Utf8PathBuf, outputs: Vec<Utf8PathBuf>) -> Piece {
        let Invocation { tools, environment, .. } = self.driver.clone();
        let invocation = Invocation { argv, tools, environment, ..Invocation::default() };
        Piece { name, readings: 1, earlier: Vec::new(), invocation, source, inputs: Vec::new(), outputs }
    }

    fn output(&self, index: usize, stage: &[String]) -> Utf8PathBuf {
        match role(stage) {
            Role::ForeignHost => self.path(".host.hpp.gch"),
            _ => self.path(&format!(".{index}.pch")),
        }
    }

    /// `stage` with no source, and nothing that it would write.
    fn bare(&self, stage: &[String]) -> Words {
        let files = ["-o", "-x", "-MF", "-MT", "-dependency-file", "-dependency-filter", "-header-include-file"];
        let passed_on = ["-include", "-include-internal-header", "-include-internal-footer"];
        let (probe, object) = (self.path(".probe.cpp"), self.path(".probe.o"));
        let starts = ["-emit-", "-fsycl-int-header=", "-fsycl-int-footer=", probe.as_str(), object.as_str()];
        without(stage, &[&files[..], &passed_on].concat(), &starts)
    }

    fn pass(&self, index: usize, stage: &[String], report: HeaderReport) -> Piece {
        let (role, output, depfile) = (role(stage), self.output(index, stage), report.path().to_owned());
        let source = if role == Role::Device { self.path(&format!(".{index}.hpp")) } else { self.path(".host.hpp") };
        let mut argv = self.bare(stage);
        // With no dates in it, it lasts through a touch, and serves another checkout.
        argv.extend(match role {
            Role::ForeignHost if self.has_clang_host => words!["-Xclang", "-fno-pch-timestamp", "-MF", depfile],
            Role::ForeignHost => words!["-MF", depfile],
            _ => words!["-emit-pch", "-fno-pch-timestamp", "-fpch-instantiate-templates", "-dependency-file", depfile],
        });
        argv.extend(words!["-MT", "header", "-o", output, "-x", "c++-header", source]);
        let name = if role == Role::Device { "device pass" } else { "host pass" };
        let mut piece = self.piece(name, argv, source.clone(), vec![output, depfile]);
        piece.invocation.headers.push(report);
        match role {
            Role::Device => {
                piece.invocation.files.push((source, [include_str!("before.hpp"), &self.includes].concat().into()))
            }
            _ => piece.inputs.push(source),
        }
        piece
    }

    /// Without a kernel there would be no integration header.
    fn least(&self) -> Piece {
        const KERNEL: &str = "template <class N, class F> __attribute__((sycl_kernel)) void launch(const F &f) { f(); }
            void least() { launch<class Least>([] {}); }";
        let ([header, _], source) = (self.host_header(), self.path(".least.cpp"));
        let mut argv = without(&self.bare(&self.stages.all[0]), &[], &["-sys-header-deps"]);
        argv.extend(words!["-w", "-fsyntax-only", format!("-fsycl-int-header={header}"), "-x", "c++", source]);
        let mut piece = Piece { readings: 0, ..self.piece("integration header", argv, source.clone(), vec![header]) };
        piece.invocation.files.push((source, KERNEL.into()));
        piece
    }

    fn probe(&self, mut stages: Vec<Words>, name: &'static str, [output, footer]: [Utf8PathBuf; 2]) -> Piece {
        let (source, object) = (self.path(".probe.cpp"), self.path(".probe.o"));
        for stage in stages.iter_mut().filter(|stage| role(stage) != Role::Other) {
            // The order of each value's uses is no part of the code.
            *stage = [without(stage, &[], &["-emit-llvm-uselists"]), words!["-w"]].concat();
            // No source with this initialiser has its host pass precompiled, so here it is a declaration. Otherwise it
            // would change places with those of the headers, of which <iostream> has one.
            if role(stage) != Role::Device {
                stage.push("-D__sycl_device_global_registrar=opforge_probe_registrar()".to_owned());
            }
        }
        let usual = stages.iter().flatten().find_map(|word| word.strip_prefix("-fsycl-int-footer=")).map(str::to_owned);
        for (word, usual) in stages.iter_mut().flatten().zip(usual.iter().cycle()) {
            *word = word.replace(usual, footer.as_str());
        }
        let mut last = stages.pop().unwrap_or_default();
        for word in &mut last {
            *word = word.strip_suffix(object.as_str()).map_or(word.clone(), |start| format!("{start}{output}"));
        }
        let mut piece = Piece { earlier: stages, ..self.piece(name, last, source.clone(), vec![output, footer]) };
        piece.invocation.files.push((source, [&self.includes, include_str!("probe.cpp")].concat().into()));
        piece.invocation.headers.clone_from(&self.driver.headers);
        piece.invocation.scratch.clone_from(&self.stages.temporaries);
        piece
    }

    fn with_headers(&self, stages: &Stages) -> Vec<Words> {
        let change = |(index, stage): (usize, &Words)| {
            // A precompiled header holds its files by absolute paths, which `__builtin_FILE` would show.
            let precompiled = words!["-include-pch", self.output(index, stage), format!("-fmacro-prefix-map={HERE}/=")];
            match role(stage) {
                Role::Device => [stage.clone(), precompiled, words!["-include", self.path(".after.hpp")]].concat(),
                // Beside a precompiled header, the usual option is silently ignored, and the kernels are lost.
                Role::Host => {
                    let stage = without(stage, &["-include-internal-header"], &[]);
                    [stage, precompiled, words!["-include", stages.integration_header]].concat()
                }
                Role::ForeignHost => {
                    [words![stage[0], "-include", self.path(".host.hpp")], stage[1..].to_vec()].concat()
                }
                Role::Other => stage.clone(),
            }
        };
        stages.all.iter().enumerate().map(change).collect()
    }
}
