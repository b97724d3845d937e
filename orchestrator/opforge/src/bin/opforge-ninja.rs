//! A drop-in for ninja.

fn main() -> std::process::ExitCode {
    opforge::ninja_main(std::env::args_os().skip(1).collect())
}
