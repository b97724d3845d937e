//! `opforge watch`.

mod ninja;
mod post_build;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use clap::Args;
use console::{Style, Term};
use opforge::{Build, Event, Outcome};

use crate::arguments::{MessageFormat, Options};
use crate::commands::test;
use crate::human::paint;
use crate::printing::say;
use crate::progress::keep_end;
use crate::{interruption, launch, output};
use post_build::PostBuild;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Libraries, families or executables, or ninja's targets [default: all]
    names: Vec<String>,
    /// Run the tests after each good build
    #[arg(long)]
    test: bool,
    /// Clear the screen before each build
    #[arg(long)]
    clear: bool,
    /// Look at the files a few times a second, for mounts that give no events
    #[arg(long)]
    poll: bool,
    /// A command, or one of the project's executables, to run after each good build; the next build ends it
    #[arg(last = true)]
    command: Vec<OsString>,
}

/// It ends only when interrupted, or if there is nothing to watch.
pub(crate) fn run(build: Build, arguments: &Arguments, options: &Options) -> ExitCode {
    let interrupted = interruption();
    if Path::new("build.ninja").exists() && !Path::new("opforge.toml").exists() {
        return ninja::run(arguments, options, interrupted);
    }
    let build = arguments.names.iter().fold(build, Build::only).cancel_on(interrupted.clone());
    let (mut watch, mut post_build) = (build.watch().poll(arguments.poll), None::<PostBuild>);
    loop {
        // Made as the build begins, so that its clock starts then.
        let mut shown = None;
        let result = watch.next_with(|event| {
            if let Event::Changed(paths) = event {
                post_build = None;
                begin(paths, arguments, options);
            }
            shown.get_or_insert_with(|| output(options)).event(event);
        });
        let Some(result) = result else {
            drop(shown);
            return if interrupted.load(Ordering::Relaxed) { stopped(options) } else { ExitCode::from(2) };
        };
        let outcome = result.as_ref().ok().filter(|_| !options.dry_run);
        let tests = outcome.map(Outcome::tests).filter(|tests| arguments.test && !tests.is_empty());
        // In JSON the last event waits for the tests.
        if let Some(mut shown) = shown.filter(|_| tests.is_none() || options.message_format != MessageFormat::Json) {
            shown.finish(result.as_ref().err());
        }
        let have_passed = tests.is_none_or(|tests| test::run(tests, &[], options) == ExitCode::SUCCESS);
        if let Some(outcome) = outcome.filter(|_| have_passed) {
            if arguments.test && tests.is_none() {
                say(test::NO_TEST);
            }
            let built = |name: &OsString| Some(launch::command(outcome.artifact(name.to_str()?)?.path()));
            post_build = PostBuild::start(&arguments.command, built, options);
        }
    }
}

/// Marks the start of a build with a line that names its cause.
fn begin(paths: &[PathBuf], arguments: &Arguments, options: &Options) {
    if options.message_format != MessageFormat::Human {
        return;
    }
    let terminal = Term::stderr();
    if arguments.clear && terminal.is_term() {
        let _ = terminal.clear_screen();
    }
    let here = std::env::current_dir().unwrap_or_default();
    let (label, cause) = match paths {
        [] => ("watching", "Ctrl-C stops".to_owned()),
        [first, others @ ..] => {
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            ("changed", format!("{}{more}", first.strip_prefix(&here).unwrap_or(first).display()))
        }
    };
    let width = terminal.size_checked().map_or(usize::MAX, |(_, width)| usize::from(width));
    let cause = keep_end(&cause, width.saturating_sub(label.len() + 3));
    let gap = if paths.is_empty() || arguments.clear { "" } else { "\n" };
    say(&format!("{gap}{}: {cause}", paint(Style::new().cyan(), label)));
}

fn stopped(options: &Options) -> ExitCode {
    if options.message_format == MessageFormat::Human {
        say("\nstopped watching");
    }
    ExitCode::from(130)
}
