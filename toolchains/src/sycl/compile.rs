//! The stages of a SYCL compile: a device pass for each target, the host pass, and the bundler.

use camino::{Utf8Path, Utf8PathBuf};

use super::plan::{Plan, UNKNOWN, Words, has, placed, program, temporary, temporary_of, value, without};
use crate::intent::{Compile, Invocation, Variables};
use crate::reports::HeaderReport;
use crate::stage::{Declined, HERE, Stage, StageWork, guess};
use crate::tool::{operand, words};
use crate::toolchain::Toolchain;

const HEADER: &str = "-fsycl-int-header=";
const FOOTER: &str = "-fsycl-int-footer=";
const UNIQUE_PREFIX: &str = "-fsycl-unique-prefix=";

#[derive(Clone)]
pub struct CompileStages {
    /// For all that the stages write.
    pub(super) directory: Utf8PathBuf,
    source: Utf8PathBuf,
    object: Utf8PathBuf,
    /// These and `host` list no headers yet.
    pub(super) device: Vec<Words>,
    /// For a foreign host compiler, writes a copy of the source that ends with the integration footer.
    append: Option<Words>,
    pub(super) host: Words,
    bundler: Words,
    /// The names of the integration header and footer among the temporary files.
    integration: [String; 2],
    color: Vec<String>,
    /// What the driver itself would print.
    pub warnings: String,
}

/// What the device pass tells the host pass about the kernels.
#[derive(Default, PartialEq, Eq)]
pub struct Integration {
    pub header: Vec<u8>,
    pub footer: Vec<u8>,
}

impl Toolchain {
    /// The source must exist. `environment` is that of the driver's command.
    ///
    /// `unique` keeps the object's internal device globals and specialization constants apart from those of other
    /// objects. The driver draws it at random, which would make a stage's result differ each time.
    pub fn compile_stages(
        &self,
        compile: Compile<'_>,
        environment: &Variables,
        directory: &Utf8Path,
        unique: &str,
    ) -> Result<CompileStages, Declined> {
        let driver = self.compile(compile).map_err(|_| UNKNOWN)?;
        let driver = Invocation { environment: environment.clone(), ..driver };
        let Plan { mut commands, warnings } = Plan::ask(&driver, &self.directory, HEADER)?;
        for command in &mut commands {
            *command = without(command, &["-dependency-file", "-MF", "-MT", "-header-include-file"], &[]);
            for word in command.iter_mut().filter(|word| word.starts_with(UNIQUE_PREFIX)) {
                *word = format!("{UNIQUE_PREFIX}uid{unique}");
            }
        }

        let bundler = commands.pop().filter(|last| program(last) == "clang-offload-bundler").ok_or(UNKNOWN)?;
        let host = commands.pop().ok_or(UNKNOWN)?;
        let append = commands.pop_if(|last| program(last) == "append-file");
        let is_host = if append.is_some() { has(&host, "-c") } else { has(&host, "-fsycl-is-host") };
        if !is_host || !commands.iter().all(|command| has(command, "-cc1") && has(command, "-fsycl-is-device")) {
            return Err(UNKNOWN);
        }
        for pass in commands.iter().chain([&host]) {
            let output = temporary_of(pass, "-o")?;
            if !bundler.iter().any(|word| temporary(word) == Some(&output)) {
                return Err(UNKNOWN);
            }
        }
        let last = commands.last().ok_or(UNKNOWN)?;
        Ok(CompileStages {
            directory: directory.to_owned(),
            source: compile.source.to_owned(),
            object: compile.object.to_owned(),
            integration: [temporary_of(last, HEADER)?, temporary_of(last, FOOTER)?],
            device: commands,
            append,
            host,
            bundler,
            color: driver.color,
            warnings,
        })
    }
}

impl CompileStages {
    pub(super) fn has_foreign_host(&self) -> bool {
        self.append.is_some()
    }

    fn integration_files_of(&self, pass: &str) -> [Utf8PathBuf; 2] {
        ["header", "footer"].map(|part| self.directory.join(format!("{pass}.{part}.h")))
    }

    /// The integration header and footer that the host pass must get. Each device pass writes over the one before.
    pub fn integration_files(&self) -> [Utf8PathBuf; 2] {
        self.integration_files_of(&format!("device{}", self.device.len() - 1))
    }

    /// Those that the host pass got when it last ran.
    pub fn previous_integration_files(&self) -> [Utf8PathBuf; 2] {
        self.integration_files_of("host")
    }

    /// `pass` must have been checked to have one.
    fn output_of(&self, pass: &[String]) -> Utf8PathBuf {
        self.directory.join(temporary_of(pass, "-o").unwrap_or_default())
    }

    fn pass(&self, name: String, commands: Vec<Words>, outputs: Vec<Utf8PathBuf>, depfile: Utf8PathBuf) -> Stage {
        Stage {
            name,
            commands,
            color: self.color.clone(),
            inputs: vec![self.source.clone()],
            outputs: [outputs, vec![depfile.clone()]].concat(),
            work: StageWork::Pass(self.source.clone(), HeaderReport::Depfile(depfile)),
            movable: Some(vec![self.directory.clone(), self.object.clone()]),
            ..Stage::default()
        }
    }

    /// The bitcode is the first output of each.
    pub fn device_passes(&self) -> Vec<Stage> {
        let stage = |(index, pass): (usize, &Words)| {
            let own = self.integration_files_of(&format!("device{index}"));
            let depfile = self.directory.join(format!("device{index}.d"));
            let mut command = placed(pass, |name| match self.integration.iter().position(|known| known == name) {
                Some(part) => own[part].clone(),
                None => self.directory.join(name),
            });
            command.extend(words!["-dependency-file", operand(&depfile), "-MT", "device"]);
            let triple = value(pass, "-triple").unwrap_or_default();
            let name = match self.device.len() {
                1 => "device pass".to_owned(),
                _ => format!("device pass for {}", triple.trim_end_matches("-unknown-unknown")),
            };
            let outputs = [&[self.output_of(pass)], &own[..]].concat();
            Stage {
                // A source with no kernel leaves them as they are.
                files: own.into_iter().map(|path| (path, Vec::new())).collect(),
                guess: guess(4.0, 2048),
                ..self.pass(name, vec![command], outputs, depfile)
            }
        };
        self.device.iter().enumerate().map(stage).collect()
    }

    /// Leaves out what the host pass will not see, so that it is equal after an edit that only moves lines.
    pub fn visible_to_host(&self, mut integration: Integration) -> Integration {
        let mentions = self.host.windows(2).filter(|pair| pair[1].contains("NDEBUG") && !pair[1].starts_with(' '));
        let defines: Vec<bool> = mentions.map(|pair| pair[1] == "-DNDEBUG" || pair == ["-D", "NDEBUG"]).collect();
        // A foreign host compiler reads the header first. icpx reads it after forced includes, which may undefine.
        let is_first = self.has_foreign_host() || !self.host.iter().any(|word| is_forced_include(word));
        if is_first && !defines.is_empty() && !defines.contains(&false) {
            integration.header = without_debug_branches(&integration.header);
        }
        integration
    }

    /// `source` is the source's text. The object is the first output.
    pub fn host_pass(&self, integration: Integration, source: &[u8]) -> Stage {
        let (own, depfile) = (self.previous_integration_files(), self.directory.join("host.d"));
        // A compiler seeks `#include "../a.h"` beside the copy first. The driver's copy has only empty directories
        // around it, and so has this one.
        let nest = "_/".repeat(most_parents(source));
        let mut scratch = Vec::new();
        let mut place = |name: &str| match self.integration.iter().position(|known| known == name) {
            Some(part) => own[part].clone(),
            None if name.ends_with(".cpp") => {
                scratch.push(self.directory.join(format!("copy/{nest}{name}")));
                scratch[scratch.len() - 1].clone()
            }
            None => self.directory.join(name),
        };
        let mut commands: Vec<Words> =
            self.append.iter().chain([&self.host]).map(|it| placed(it, &mut place)).collect();
        if let [append, host] = &mut commands[..] {
            // It goes into an `#include`, in a file of another directory.
            for word in append.iter_mut().filter(|word| word.starts_with("--append=")) {
                *word = format!("--append={}", Utf8Path::new(HERE).join(&own[1]));
            }
            host.extend(words!["-MF", operand(&depfile), "-MT", "host"]);
        } else {
            commands[0].extend(words!["-dependency-file", operand(&depfile), "-MT", "host"]);
        }
        scratch.dedup();
        // Most of a host pass goes into the host's copies of the kernels, which the header lists.
        let seconds = 4.0 + integration.header.len() as f64 / 20e3;
        let mut stage = self.pass("host pass".to_owned(), commands, vec![self.output_of(&self.host)], depfile);
        if self.has_foreign_host() {
            stage.color.clear();
        }
        let files = own.into_iter().zip([integration.header, integration.footer]).collect();
        Stage { files, scratch, guess: guess(seconds, 3072), ..stage }
    }

    /// Its output is the object.
    pub fn bundle(&self) -> Stage {
        let (output, mut inputs) = (self.bundled(), Vec::new());
        let mut command = placed(&self.bundler, |name| {
            inputs.push(self.directory.join(name));
            self.directory.join(name)
        });
        for word in command.iter_mut().filter(|word| word.starts_with("-output=")) {
            *word = format!("-output={output}");
        }
        Stage { commands: vec![command], inputs, outputs: vec![output], ..Stage::default() }
    }

    pub fn bundled(&self) -> Utf8PathBuf {
        self.directory.join("bundled.o")
    }

    /// Where the passes have listed their headers.
    pub fn reports(&self) -> impl Iterator<Item = HeaderReport> {
        let names = (0..self.device.len()).map(|index| format!("device{index}.d")).chain(["host.d".to_owned()]);
        names.map(|name| HeaderReport::Depfile(self.directory.join(name)))
    }
}

pub(super) fn is_forced_include(word: &str) -> bool {
    let starts = ["-include", "--include", "-imacros"];
    starts.iter().any(|start| word.starts_with(start)) && !word.starts_with("-include-internal-")
}

/// The most `..` on one line of `source`.
fn most_parents(source: &[u8]) -> usize {
    let count = |line: &[u8]| line.windows(3).filter(|bytes| bytes == b"../").count();
    source.split(|&byte| byte == b'\n').map(count).max().unwrap_or(0).min(64)
}

/// An integration header gives each kernel's file, function, line and column under `#ifndef NDEBUG`.
fn without_debug_branches(header: &[u8]) -> Vec<u8> {
    let (mut kept, mut is_hidden) = (Vec::new(), false);
    for line in header.split_inclusive(|&byte| byte == b'\n') {
        is_hidden &= !line.starts_with(b"#");
        if !is_hidden {
            kept.extend(line);
        }
        is_hidden |= line == b"#ifndef NDEBUG\n";
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_ndebug_hides_is_dropped() {
        let header = b"a\n#ifndef NDEBUG\n  return 7;\n#else\n  return 0;\n#endif\n#ifndef OTHER\nb\n#endif\n";
        let kept = b"a\n#ifndef NDEBUG\n#else\n  return 0;\n#endif\n#ifndef OTHER\nb\n#endif\n";
        assert_eq!(without_debug_branches(header), kept);
    }
}
