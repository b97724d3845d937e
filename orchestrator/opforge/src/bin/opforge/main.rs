//! The command line, a thin user of the library.

mod arguments;
mod commands;
mod existing;
mod human;
mod json;
mod launch;
mod logging;
mod printing;
mod progress;
mod resources;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use opforge::{Build, Error, ErrorKind, Event, Jobserver, Outcome};

use arguments::{Arguments, Command, MessageFormat, Options};

/// Planning a large project is mostly small allocations, on which glibc's allocator spends a quarter of the time.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Where events go.
trait Output {
    fn event(&mut self, event: &Event);
    fn finish(&mut self, error: Option<&Error>);
}

fn main() -> ExitCode {
    if let Some(arguments) = arguments::for_ninja() {
        logging::start(false);
        // SAFETY: no thread has been started.
        return unsafe { opforge::ninja_main(arguments) };
    }
    // SAFETY: nothing has been opened yet.
    let jobserver = unsafe { Jobserver::from_env() };
    let Arguments { command, options } = Arguments::read();
    let started_in = LazyLock::force(&printing::STARTED_IN);
    logging::start(options.verbose);
    if let Some(directory) = &options.directory
        && let Err(error) = std::env::set_current_dir(directory)
    {
        arguments::refuse(format!("cannot enter {}: {error}", directory.display()));
    }
    options.existing.require_use(&command);
    let build = options.build(jobserver).started_in(started_in);
    let result = match command {
        Command::Build { names } => {
            execute(names.into_iter().fold(build, Build::only), &options).map(|_| ExitCode::SUCCESS)
        }
        Command::Watch(arguments) => Ok(commands::watch::run(build, &arguments, &options)),
        Command::Check(arguments) => commands::check::run(build, &arguments, &options),
        Command::Graph { format, output } => commands::graph::run(&build, &options, format, output.as_deref()),
        Command::Explain { subject } => commands::explain::run(build, subject.as_deref()),
        Command::Test { names } => test(build, &names, &options),
        Command::Install { names, prefix } => {
            commands::install::run(names.into_iter().fold(build, Build::only), &options, &prefix)
        }
        Command::Cache { action } => commands::cache::run(action, &options),
        Command::Compdb { output } => commands::compdb::run(build, &options, output.as_deref()),
        Command::Clean => commands::clean::run(&build),
        Command::Doctor => commands::doctor::run(&build, &options),
        Command::Init => commands::init::run(&options),
        Command::Completions { shell } => Ok(commands::completions::run(shell)),
        Command::Ninja { .. } => arguments::refuse("`ninja` must come first, before its own options".to_owned()),
        Command::Schema => Ok(commands::schema::run()),
        Command::StageWheel(arguments) => commands::stage_wheel::run(build, &arguments, &options),
        Command::Run { name, arguments } => {
            execute(name.into_iter().fold(build.program(), Build::only), &options).map(|outcome| {
                let program = outcome.program().filter(|_| !options.dry_run);
                program.map_or(ExitCode::SUCCESS, |program| launch::run(program.path(), &arguments))
            })
        }
    };
    result.unwrap_or_else(|error| match error.kind() {
        ErrorKind::Usage => ExitCode::from(2),
        ErrorKind::Cancelled => ExitCode::from(130),
        _ => ExitCode::FAILURE,
    })
}

fn output(options: &Options) -> Box<dyn Output> {
    match options.message_format {
        MessageFormat::Human => Box::new(human::Human::new(options)),
        MessageFormat::Json => Box::new(json::Json),
        MessageFormat::Sarif => arguments::refuse("only `check` writes SARIF".to_owned()),
    }
}

fn execute(build: Build, options: &Options) -> Result<Outcome, Error> {
    let mut output = output(options);
    let result = build.cancel_on(interruption()).run_with(|event| output.event(event));
    output.finish(result.as_ref().err());
    result
}

fn test(build: Build, names: &[String], options: &Options) -> Result<ExitCode, Error> {
    let (mut output, interrupted) = (output(options), interruption());
    let result = build.cancel_on(interrupted.clone()).run_with(|event| output.event(event));
    // In JSON the last event waits for the tests.
    if result.is_err() || options.message_format != MessageFormat::Json {
        output.finish(result.as_ref().err());
    }
    // From here on the first Ctrl-C ends the process, along with the test that shares its terminal.
    interrupted.store(true, Ordering::Relaxed);
    Ok(commands::test::run(result?.tests(), names, options))
}

/// Set by the first Ctrl-C or SIGTERM. A second ends the process at once.
fn interruption() -> Arc<AtomicBool> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // Without a handler the signal still ends the build, only less politely.
        let _ = signal_hook::flag::register_conditional_shutdown(signal, 130, flag.clone());
        let _ = signal_hook::flag::register(signal, flag.clone());
    }
    flag
}
