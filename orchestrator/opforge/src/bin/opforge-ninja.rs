//! A drop-in for ninja.

#[path = "opforge/logging.rs"]
mod logging;

fn main() -> std::process::ExitCode {
    logging::start(false);
    // SAFETY: no thread has been started.
    unsafe { opforge::ninja_main(std::env::args_os().skip(1).collect()) }
}
