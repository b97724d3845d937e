//! Reads ninja's command line, and the settings that opforge adds to it.

use std::env;
use std::num::NonZeroUsize;
use std::ops::ControlFlow::{self, Break, Continue};

use crate::error::{Error, Result, show, unknown};
use crate::getopt::Getopt;
use crate::manifest::VERSION;
use crate::options::Options;
use crate::status::{Verbosity, print, print_stderr, warn};
use crate::tools;

/// As good as no limit.
const MANY: usize = i32::MAX as usize;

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

impl Options {
    /// Breaks with an exit code if the options were all that there was to do.
    pub(crate) fn read(arguments: &[Vec<u8>]) -> Result<ControlFlow<i32, Self>> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let is_on = |name| variable(name).is_some_and(|value| value != "0");
        let mut options = Self {
            file: b"build.ninja".to_vec(),
            failures_allowed: 1,
            by_content: is_on("OPFORGE_CONTENT_HASH"),
            caches: is_on("OPFORGE_NINJA_CACHE"),
            reports_timings: is_on("OPFORGE_NINJA_TIMINGS"),
            memory: variable("OPFORGE_MEMORY").map(|size| parse_memory(&size)).transpose()?,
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
                'M' => options.memory = Some(parse_memory(&text)?),
                'd' | 'w' if text == "list" => {
                    return Ok(print_and_exit(if letter == 'd' { DEBUG_MODES } else { WARNINGS }, 1));
                }
                'd' => options.debug(&text)?,
                'w' => options.warning(&text)?,
                't' if text == "list" => return Ok(print_and_exit(&tools::list(), 0)),
                't' => {
                    (options.tool, options.operands) = (Some(tools::find(&value)?.name), getopt.left.into());
                    return Ok(Continue(options));
                }
                'V' => return Ok(print_and_exit(&format!("{VERSION}\n"), 0)),
                _ => {
                    print_stderr(usage(options.job_count().get()));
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
}

fn print_and_exit(text: &str, code: i32) -> ControlFlow<i32, Options> {
    print(text);
    Break(code)
}

fn parse_memory(size: &str) -> Result<u64> {
    opforge_engine::parse_size(size).map_err(|help| Error::fatal(format!("invalid memory size '{size}'; {help}")))
}
