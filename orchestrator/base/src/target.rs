//! The platform that is built for, and how it names files.

use serde::{Deserialize, Serialize};

use crate::diagnostic::Error;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arch {
    #[default]
    X86_64,
    Aarch64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Abi {
    #[default]
    Linux,
    Msvc,
    Mingw,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub arch: Arch,
    pub abi: Abi,
}

impl Arch {
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        }
    }
}

impl Target {
    /// The machine that this runs on, which [`Self::supported_host`] has accepted.
    pub fn host() -> Self {
        let arch = if cfg!(target_arch = "aarch64") { Arch::Aarch64 } else { Arch::X86_64 };
        Self { arch, abi: if cfg!(windows) { Abi::Msvc } else { Abi::Linux } }
    }

    /// The machine that this runs on, unless opforge cannot build there.
    pub fn supported_host() -> Result<Self, Error> {
        Self::of_machine(std::env::consts::ARCH, std::env::consts::OS)
    }

    fn of_machine(arch: &str, system: &str) -> Result<Self, Error> {
        let rest = if system == "windows" { "windows-msvc" } else { system };
        Self::parse(&format!("{arch}-{rest}")).map_err(|_| {
            let system = if system == "macos" { "macOS" } else { system };
            Error::new(
                format!(
                    "opforge cannot build on {system} for {arch}, only on Linux and Windows for x86_64 and aarch64"
                ),
                "build in a Linux container; `opforge check --target TRIPLE` needs no compiler, and runs anywhere",
            )
        })
    }

    /// Reads a triple as Rust, clang or gcc spell it.
    pub fn parse(triple: &str) -> Result<Self, Error> {
        let parts: Vec<&str> = triple.split('-').collect();
        let arch = match parts[0] {
            "x86_64" | "amd64" => Some(Arch::X86_64),
            "aarch64" | "arm64" => Some(Arch::Aarch64),
            _ => None,
        };
        let abi = match &parts[1..] {
            [.., "mingw32"] | [.., "windows", "gnu" | "gnullvm"] => Some(Abi::Mingw),
            [.., "windows", msvc] if msvc.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()) == "msvc" => {
                Some(Abi::Msvc)
            }
            [.., "linux"] | [.., "linux", "gnu" | "musl"] => Some(Abi::Linux),
            _ => None,
        };
        arch.zip(abi).map(|(arch, abi)| Self { arch, abi }).ok_or_else(|| {
            Error::new(
                format!("`{triple}` is not a target that opforge knows"),
                "use x86_64-unknown-linux-gnu, x86_64-pc-windows-msvc or x86_64-pc-windows-gnu, or one of them with aarch64",
            )
        })
    }

    pub fn triple(self) -> String {
        let rest = match self.abi {
            Abi::Linux => "unknown-linux-gnu",
            Abi::Msvc => "pc-windows-msvc",
            Abi::Mingw => "pc-windows-gnu",
        };
        format!("{}-{rest}", self.arch.name())
    }

    pub fn is_windows(self) -> bool {
        matches!(self.abi, Abi::Msvc | Abi::Mingw)
    }

    pub fn object_extension(self) -> &'static str {
        if self.abi == Abi::Msvc { "obj" } else { "o" }
    }

    pub fn executable_file(self, name: &str) -> String {
        if self.is_windows() { format!("{name}.exe") } else { name.to_owned() }
    }

    pub fn shared_file(self, name: &str) -> String {
        if self.is_windows() { format!("{name}.dll") } else { format!("lib{name}.so") }
    }

    /// With no prefix, since whatever loads a module knows it by its name.
    pub fn module_file(self, name: &str) -> String {
        format!("{name}.{}", if self.is_windows() { "dll" } else { "so" })
    }

    pub fn archive_file(self, name: &str) -> String {
        if self.abi == Abi::Msvc { format!("{name}.lib") } else { format!("lib{name}.a") }
    }

    pub fn import_library_file(self, name: &str) -> String {
        if self.abi == Abi::Msvc { format!("{name}.lib") } else { format!("lib{name}.dll.a") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_that_is_not_supported_is_refused_by_name() {
        assert_eq!(Target::supported_host(), Ok(Target::host()));
        assert_eq!(Target::of_machine("aarch64", "windows").unwrap().triple(), "aarch64-pc-windows-msvc");
        for (arch, system, name) in
            [("aarch64", "macos", "macOS"), ("x86_64", "freebsd", "freebsd"), ("riscv64", "linux", "riscv64")]
        {
            assert!(Target::of_machine(arch, system).unwrap_err().message.contains(name));
        }
    }
}
