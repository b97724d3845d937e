//! ninja's command line, and the settings that opforge adds to it.

use std::env;
use std::num::NonZeroUsize;
use std::ops::ControlFlow::{self, Break, Continue};

use opforge_engine::Jobs;

use crate::error::{Error, Result, show, unknown};
use crate::getopt::Getopt;
use crate::manifest::VERSION;
use crate::status::{complain, inform, print, print_aside, warn};
use crate::tools::{self, Tool};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Verbosity {
    Quiet,
    #[default]
    Normal,
    Verbose,
}

#[derive(Default)]
pub(crate) struct Options {
    pub directory: Option<Vec<u8>>,
    pub file: Vec<u8>,
    pub jobs: Option<NonZeroUsize>,
    pub failures_allowed: usize,
    /// 0 or less is no limit.
    pub load: f64,
    pub memory: Option<u64>,
    pub by_content: bool,
    pub caches: bool,
    pub reports_timings: bool,
    pub dry_run: bool,
    pub verbosity: Verbosity,
    pub explains: bool,
    pub keeps_depfiles: bool,
    pub keeps_response_files: bool,
    pub prints_times: bool,
    pub keeps_phony_cycles: bool,
    pub tool: Option<&'static Tool>,
    /// The targets, or the tool's arguments.
    pub operands: Vec<Vec<u8>>,
}

/// As good as no limit.
const MANY: usize = i32::MAX as usize;

impl Options {
    /// Breaks with an exit code if the options were all that there was to do.
    pub(crate) fn read(arguments: &[Vec<u8>]) -> Result<ControlFlow<i32, Self>> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let mut options = Self {
            file: b"build.ninja".to_vec(),
            failures_allowed: 1,
            by_content: variable("OPFORGE_CONTENT_HASH").is_some_and(|value| value != "0"),
            caches: variable("OPFORGE_NINJA_CACHE").is_some_and(|value| value != "0"),
            reports_timings: variable("OPFORGE_NINJA_TIMINGS").is_some_and(|value| value != "0"),
            memory: variable("OPFORGE_MEMORY").map(|size| bytes_of(&size)).transpose()?,
            ..Self::default()
        };
        let long = [
            ("help", 'h'),
            ("version", 'V'),
            ("verbose", 'v'),
            ("quiet", 'Q'),
            ("content-hash", 'H'),
            ("cache", 'K'),
            ("timings", 'T'),
            ("memory=", 'M'),
        ];
        let mut getopt = Getopt::new("ninja", "d:f:j:k:l:nt:vw:C:h", &long, arguments);
        while let Some((letter, value)) = getopt.next() {
            let text = show(&value).into_owned();
            let count = if text.is_empty() { Some(0) } else { text.trim_start().parse::<i128>().ok() };
            let limit = |count: i128| if count > 0 { count.min(MANY as i128) as usize } else { MANY };
            match letter {
                'C' => options.directory = Some(value),
                'f' => options.file = value,
                'j' => {
                    let count =
                        count.filter(|&count| count >= 0).ok_or_else(|| Error::fatal("invalid -j parameter"))?;
                    options.jobs = NonZeroUsize::new(limit(count));
                }
                'k' => {
                    let count = count.ok_or_else(|| Error::fatal("-k parameter not numeric; did you mean -k 0?"))?;
                    options.failures_allowed = limit(count);
                }
                'l' => {
                    let load = (1..=text.len()).rev().find_map(|end| text.get(..end)?.trim_start().parse().ok());
                    options.load =
                        load.ok_or_else(|| Error::fatal("-l parameter not numeric: did you mean -l 0.0?"))?;
                }
                'n' => options.dry_run = true,
                'v' => options.verbosity = Verbosity::Verbose,
                'Q' => options.verbosity = Verbosity::Quiet,
                'H' => options.by_content = true,
                'K' => options.caches = true,
                'T' => options.reports_timings = true,
                'M' => options.memory = Some(bytes_of(&text)?),
                'd' | 'w' if text == "list" => return Ok(done(if letter == 'd' { DEBUG_MODES } else { WARNINGS }, 1)),
                'd' => options.debug(&text)?,
                'w' => options.warning(&text)?,
                't' if text == "list" => return Ok(done(&tools::list(), 0)),
                't' => {
                    (options.tool, options.operands) = (Some(tools::find(&value)?), getopt.left.into());
                    return Ok(Continue(options));
                }
                'V' => return Ok(done(&format!("{VERSION}\n"), 0)),
                _ => {
                    print_aside(usage(options.job_count().get()));
                    return Ok(Break(1));
                }
            }
        }
        options.operands = getopt.operands;
        Ok(Continue(options))
    }

    fn debug(&mut self, mode: &str) -> Result {
        match mode {
            "stats" => self.prints_times = true,
            "explain" => self.explains = true,
            "keepdepfile" => self.keeps_depfiles = true,
            "keeprsp" => self.keeps_response_files = true,
            "nostatcache" => {}
            _ => {
                let known = ["stats", "explain", "keepdepfile", "keeprsp", "nostatcache"].map(str::as_bytes);
                return Err(Error::new(unknown("debug setting", mode.as_bytes(), known)));
            }
        }
        Ok(())
    }

    fn warning(&mut self, flag: &str) -> Result {
        match flag.split_once('=') {
            Some(("phonycycle", level @ ("err" | "warn"))) => self.keeps_phony_cycles = level == "err",
            Some((name @ ("dupbuild" | "depfilemulti"), "err" | "warn")) => {
                warn(format!("deprecated warning '{name}'"))
            }
            _ => {
                let known = ["phonycycle=err", "phonycycle=warn"].map(str::as_bytes);
                return Err(Error::new(unknown("warning flag", flag.as_bytes(), known)));
            }
        }
        Ok(())
    }

    pub(crate) fn job_count(&self) -> NonZeroUsize {
        self.jobs.unwrap_or_else(|| {
            let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
            cores.saturating_add(if cores.get() <= 2 { 1 } else { 2 })
        })
    }

    /// The job slots: those of make's jobserver if ninja would use it.
    pub(crate) fn slots(&self) -> Jobs {
        let own = || Jobs::fixed(self.job_count());
        let flags = env::var("MAKEFLAGS").ok().filter(|_| self.jobs.is_none() && !self.dry_run).unwrap_or_default();
        let words: Vec<_> = flags.split([' ', '\t']).filter(|word| !word.is_empty()).collect();
        let is_dry = words.first().is_some_and(|letters| !letters.starts_with('-') && letters.contains('n'));
        let auth = |word: &&'_ str| {
            word.strip_prefix("--jobserver-auth=").or(word.strip_prefix("--jobserver-fds=")).map(str::to_owned)
        };
        let Some(auth) = words.iter().rev().find_map(auth).filter(|_| !is_dry) else { return own() };
        let descriptors =
            auth.split_once(',').and_then(|(read, write)| read.parse::<i32>().ok().zip(write.parse::<i32>().ok()));
        let refusal = match (descriptors, auth.starts_with("fifo:")) {
            (Some((..0, _) | (_, ..0)), _) => return own(),
            (Some(_), _) => "Pipe-based protocol is not supported!",
            (None, true) if cfg!(windows) => "FIFO mode is not supported on Windows!",
            (None, false) if !cfg!(windows) => "Semaphore mode is not supported on Posix!",
            _ => {
                if self.verbosity != Verbosity::Quiet {
                    inform(format_args!("Jobserver mode detected: {flags}"));
                }
                return Jobs::named().unwrap_or_else(|error| {
                    complain(&Error::of("Could not initialize jobserver", &error));
                    own()
                });
            }
        };
        warn(format_args!("Ignoring jobserver: {refusal} [{flags}]"));
        own()
    }
}

fn done(text: &str, code: i32) -> ControlFlow<i32, Options> {
    print(text);
    Break(code)
}

fn bytes_of(size: &str) -> Result<u64> {
    opforge_engine::parse_size(size).map_err(|help| Error::fatal(format!("invalid memory size '{size}'; {help}")))
}

const DEBUG_MODES: &str = "debugging modes:
  stats        print operation counts/timing info
  explain      explain what caused a command to execute
  keepdepfile  don't delete depfiles after they're read by ninja
  keeprsp      don't delete @response files on success
multiple modes can be enabled via -d FOO -d BAR
";

const WARNINGS: &str = "warning flags:
  phonycycle={err,warn}  phony build statement references itself
";

fn usage(jobs: usize) -> String {
    format!(
        "usage: ninja [options] [targets...]

if targets are unspecified, builds the 'default' target (see manual).

options:
  --version      print ninja version (\"{VERSION}\")
  -v, --verbose  show all command lines while building
  --quiet        don't show progress status, just command output

  -C DIR   change to DIR before doing anything else
  -f FILE  specify input build file [default=build.ninja]

  -j N     run N jobs in parallel (0 means infinity) [default={jobs} on this system]
  -k N     keep going until N jobs fail (0 means infinity) [default=1]
  -l N     do not start new jobs if the load average is greater than N
  -n       dry run (don't run commands but act like they succeeded)

  -d MODE  enable debugging (use '-d list' to list modes)
  -t TOOL  run a subtool (use '-t list' to list subtools)
    terminates toplevel options; further flags are passed to the tool
  -w FLAG  adjust warnings (use '-w list' to list warnings)

this is opforge's ninja, which adds:
  --cache         take compiles from opforge's cache, and keep them there (or set OPFORGE_NINJA_CACHE=1)
  --content-hash  skip a command if its inputs have the same content (or set OPFORGE_CONTENT_HASH=1)
  --memory SIZE   keep the running commands within SIZE, such as 12G (or set OPFORGE_MEMORY)
  --timings       show where the time went, and write timings.json (or set OPFORGE_NINJA_TIMINGS=1)
"
    )
}
