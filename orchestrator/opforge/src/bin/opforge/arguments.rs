//! The commands and their options.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use opforge::{Build, Jobserver};

use crate::resources::Resources;

/// Builds shared libraries that mix SYCL, CUDA and C++, as opforge.toml describes them
#[derive(Parser)]
#[command(name = "opforge", version, args_override_self = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Bring the libraries and executables up to date
    Build {
        /// Libraries, families or executables [default: all]
        names: Vec<String>,
    },
    /// Build an executable and run it
    Run {
        /// The executable [default: the only one]
        name: Option<String>,
        /// Arguments for it
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Build, and build again whenever a file is saved; in a directory with build.ninja, build that
    Watch(crate::commands::watch::Arguments),
    /// Name the link hazards, from the sources and with no compiler
    Check(crate::commands::check::Arguments),
    /// Write the graph of libraries, with the uses that nobody declared
    Graph {
        /// [default: by the extension of the output, or else dot]
        #[arg(long)]
        format: Option<GraphFormat>,
        /// [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Explain a diagnostic, or why a target would be rebuilt
    Explain {
        /// [default: list the codes]
        #[arg(value_name = "CODE|TARGET")]
        subject: Option<String>,
    },
    /// Build everything, and run the manifest's tests
    Test {
        /// Parts of the names of tests [default: all]
        names: Vec<String>,
    },
    /// Build, and copy the result into a tree that can be moved
    Install {
        /// Libraries, families or executables [default: all]
        names: Vec<String>,
        /// The top of the tree, under $DESTDIR if that is set
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
    },
    /// Write compile_commands.json for clangd, and compile nothing
    Compdb {
        /// [default: build/compile_commands.json]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete what was built for this target and profile
    Clean,
    /// Show how the cache has served, or make it smaller
    Cache {
        #[command(subcommand)]
        action: Option<crate::commands::cache::Action>,
    },
    /// Show which tools were found for the target, and try them
    Doctor,
    /// Write a manifest for the sources in this directory
    Init,
    /// Run a build.ninja, with ninja's own arguments
    #[command(disable_help_flag = true)]
    Ninja {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Print a shell's script for completing commands
    Completions { shell: clap_complete::Shell },
    /// Print the manifest's JSON Schema, for editors
    Schema,
    #[command(hide = true)]
    StageWheel(crate::commands::stage_wheel::Arguments),
}

#[derive(Args)]
pub(crate) struct Options {
    /// Change to this directory first
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub directory: Option<PathBuf>,
    /// Set one of the manifest's options; a name alone turns a switch on
    #[arg(short = 'D', value_name = "NAME=VALUE", global = true)]
    settings: Vec<String>,
    /// release, debug, or one of the manifest's
    #[arg(long, value_name = "NAME", default_value = "release", global = true)]
    profile: String,
    /// The platform to build for, such as x86_64-pc-windows-msvc [default: this one]
    #[arg(long, value_name = "TRIPLE", global = true)]
    target: Option<String>,
    /// A file that pins the compilers, or describes cross compilers
    #[arg(long, value_name = "FILE", global = true)]
    toolchain: Option<PathBuf>,
    /// Where everything is written [default: build/TARGET/PROFILE]
    #[arg(long, value_name = "DIR", global = true)]
    build_dir: Option<PathBuf>,
    #[command(flatten)]
    pub existing: crate::existing::Existing,
    /// Show what would run, and change nothing
    #[arg(short = 'n', long, global = true)]
    pub dry_run: bool,
    /// Show each command and why it runs, and every note
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Write a trace for Perfetto, and show the critical path and the slowest and largest actions
    #[arg(long, global = true)]
    timings: bool,
    /// json writes one event a line to standard output; sarif is for `check`
    #[arg(long, value_name = "FORMAT", default_value = "human", global = true)]
    pub message_format: MessageFormat,
    /// Make a diagnostic, or all `warnings`, an error
    #[arg(long, value_name = "CODE", value_delimiter = ',', global = true)]
    deny: Vec<String>,
    /// Silence a diagnostic, or all `warnings`
    #[arg(long, value_name = "CODE", value_delimiter = ',', global = true)]
    allow: Vec<String>,
    #[command(flatten)]
    pub resources: Resources,
    #[command(flatten)]
    caching: crate::commands::cache::Caching,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum MessageFormat {
    Human,
    Json,
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum GraphFormat {
    Dot,
    Json,
    Html,
}

impl Arguments {
    /// clap lets the options after a command replace those before it, so that `-D a=1 build -D b=2` would lose one.
    /// With the command moved to the front, all are in one place.
    pub(crate) fn read() -> Self {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        let names_command = |word: &OsString| Self::command().find_subcommand(word).is_some();
        // Unless it is an option's value, as in `-C build`.
        let is_value = |end: usize| {
            Self::try_parse_from(&words[..end]).is_err_and(|error| error.kind() == ErrorKind::InvalidValue)
        };
        let ends_in_command = |&end: &usize| names_command(&words[end]) && !is_value(end);
        if let Some(command) = (1..words.len()).find(ends_in_command) {
            words[1..=command].rotate_right(1);
        }
        Self::parse_from(words)
    }
}

impl Options {
    pub(crate) fn build(&self, jobserver: Option<Jobserver>) -> Build {
        let color = self.message_format == MessageFormat::Human && console::colors_enabled_stderr();
        let mut build =
            Build::new(self.manifest()).profile(&self.profile).dry_run(self.dry_run).color(color).timings(self.timings);
        for setting in &self.settings {
            let (name, value) = setting.split_once('=').unwrap_or((setting, "true"));
            build = build.option(name, value);
        }
        build = self.target.iter().fold(build, Build::target);
        build = self.toolchain.iter().fold(build, Build::toolchain);
        build = self.build_dir.iter().fold(build, Build::build_dir);
        build = self.deny.iter().fold(build, Build::deny);
        build = self.allow.iter().fold(build, Build::allow);
        self.resources.apply(self.caching.apply(build), jobserver)
    }

    /// The nearest manifest from here up, unless `-C` has said where it is.
    pub(crate) fn manifest(&self) -> PathBuf {
        let here = std::env::current_dir().unwrap_or_default();
        let searched = here.ancestors().take(if self.directory.is_some() { 1 } else { usize::MAX });
        searched
            .map(|directory| directory.join("opforge.toml"))
            .find(|path| path.exists())
            .unwrap_or_else(|| "opforge.toml".into())
    }
}

/// Ends the process as for any other bad usage.
pub(crate) fn refuse(message: String) -> ! {
    Arguments::command().error(ErrorKind::ValueValidation, message).exit()
}

/// The arguments after `opforge ninja`, or all of them if this program was copied or linked to the name `ninja`.
pub(crate) fn for_ninja() -> Option<Vec<OsString>> {
    let mut words = std::env::args_os();
    let program = PathBuf::from(words.next()?);
    let is_ninja = program.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("ninja") || name == "ninja-build");
    (is_ninja || words.next()? == "ninja").then(|| words.collect())
}
