//! `opforge completions`.

use std::process::ExitCode;

use clap::CommandFactory;

use crate::arguments::Arguments;
use crate::printing::print;

pub(crate) fn run(shell: clap_complete::Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "opforge", &mut script);
    print(&String::from_utf8_lossy(&script));
    ExitCode::SUCCESS
}
