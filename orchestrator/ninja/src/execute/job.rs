//! What is done on disk before and after a command. The part after runs on the command's own thread.

use std::io;
use std::process::ExitStatus;

use opforge_engine::Exit;
use opforge_engine::observe::ObservedInput;

use super::INTERRUPTED;
use crate::depfile::Depfile;
use crate::disk::{self, Stamp};
use crate::error::{Error, Result, reason, show};
use crate::graph::Graph;
use crate::manifest::{EdgeId, Word};
use crate::options::Options;
use crate::paths::to_path;
use crate::scan::staleness::unreported;
use crate::show_includes;

/// Each path is empty if there is none.
pub(super) struct Job {
    outputs: Vec<Vec<u8>>,
    /// How its headers get to `.ninja_deps`: `gcc`, `msvc`, or empty.
    deps: Vec<u8>,
    prefix: Vec<u8>,
    depfile: Vec<u8>,
    keeps_depfile: bool,
    response_file: Vec<u8>,
    keeps_response_file: bool,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub code: i32,
    pub output: Vec<u8>,
    pub starved: bool,
    pub peak_memory: u64,
    pub headers: Vec<Vec<u8>>,
    /// What else it used, if it was observed.
    pub unreported: Option<Vec<ObservedInput>>,
    /// Each output's stamp and content.
    pub made: Vec<Result<(Stamp, u64)>>,
}

impl Job {
    pub(super) fn prepare(graph: &Graph, edge: EdgeId, options: &Options) -> Result<Self> {
        let binding = |name| graph.manifest.binding(edge, name);
        let [deps, prefix, depfile, response_file] =
            [Word::DEPS, Word::MSVC_DEPS_PREFIX, Word::DEPFILE, Word::RSPFILE].map(binding);
        if !matches!(&deps[..], b"" | b"gcc" | b"msvc") {
            return Err(Error::fatal(format!("unknown deps type '{}'", show(&deps))));
        }
        let outputs: Vec<_> = graph.outputs(edge).iter().map(|&output| graph.path(output).to_vec()).collect();
        outputs.iter().chain([&depfile, &response_file]).try_for_each(|path| disk::create_directory_of(path))?;
        if !response_file.is_empty() {
            let content = binding(Word::RSPFILE_CONTENT);
            let lines: Vec<_> = content.split(|&byte| byte == b'\n').collect();
            let content = lines.join(if cfg!(windows) { &b"\r\n"[..] } else { b"\n" });
            std::fs::write(to_path(&response_file), content).map_err(|error| {
                Error::new(format!("WriteFile({}): Unable to create file. {}", show(&response_file), reason(&error)))
            })?;
        }
        let (keeps_depfile, keeps_response_file) = (options.keeps_depfiles, options.keeps_response_files);
        Ok(Self { outputs, deps, prefix, depfile, keeps_depfile, response_file, keeps_response_file })
    }

    pub(super) fn finish(self, mut ending: io::Result<(ExitStatus, Exit)>) -> Outcome {
        let observation = ending.as_mut().ok().and_then(|(_, exit)| exit.observation.take());
        let mut outcome = match ending {
            Ok((status, Exit { output, starved, peak_memory, .. })) => {
                Outcome { code: code_of(status), output, starved, peak_memory, ..Outcome::default() }
            }
            Err(error) => {
                let call = if cfg!(windows) { "CreateProcess" } else { "waitpid" };
                Outcome { code: 1, output: format!("{call} failed: {}\n", reason(&error)).into(), ..Outcome::default() }
            }
        };
        match &self.deps[..] {
            b"msvc" => (outcome.headers, outcome.output) = show_includes::split(&outcome.output, &self.prefix),
            // The next scan reports what is wrong with a depfile that is kept.
            b"" => outcome.headers = self.read_depfile().unwrap_or_default(),
            _ => match self.take_depfile() {
                Ok(headers) => outcome.headers = headers,
                Err(_) if outcome.code != 0 => {}
                Err(error) => {
                    outcome.output.extend((!outcome.output.is_empty()).then_some(b'\n'));
                    outcome.output.extend(error.to_string().bytes());
                    outcome.code = 1;
                }
            },
        }
        if outcome.code == 0 {
            let look = |path: &Vec<u8>| disk::stat(path).map(|stamp| (stamp, disk::content(path, stamp)));
            outcome.made = self.outputs.iter().map(look).collect();
            if let (Some(observation), Ok(directory)) = (observation, std::env::current_dir()) {
                let reported = outcome.headers.iter().chain([&self.response_file]).map(Vec::as_slice);
                outcome.unreported = Some(unreported(&observation, &directory, reported));
            }
            if !self.response_file.is_empty() && !self.keeps_response_file {
                // One that stays does no harm.
                let _ = disk::remove(&self.response_file);
            }
        }
        outcome
    }

    fn read_depfile(&self) -> Result<Vec<Vec<u8>>> {
        let text = disk::read_or_empty(&to_path(&self.depfile)).map_err(|error| Error::new(reason(&error)))?;
        Ok(Depfile::parse(&text)?.inputs)
    }

    fn take_depfile(&self) -> Result<Vec<Vec<u8>>> {
        if self.depfile.is_empty() {
            return Err(Error::new("edge with deps=gcc but no depfile makes no sense"));
        }
        let headers = self.read_depfile()?;
        if !self.keeps_depfile {
            disk::remove(&self.depfile)?;
        }
        Ok(headers)
    }
}

#[cfg(unix)]
fn code_of(status: ExitStatus) -> i32 {
    use std::os::unix::process::ExitStatusExt;
    match status.signal() {
        Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP) => INTERRUPTED,
        _ => status.code().unwrap_or(status.into_raw() + 128),
    }
}

#[cfg(windows)]
fn code_of(status: ExitStatus) -> i32 {
    let code = status.code().unwrap_or(1);
    if code == windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT { INTERRUPTED } else { code }
}
