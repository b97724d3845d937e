//! `opforge schema`.

use std::process::ExitCode;

use crate::printing::print;

pub(crate) fn run() -> ExitCode {
    print(&opforge::manifest_schema());
    ExitCode::SUCCESS
}
