//! The families and versions of compilers, for a manifest's conditions.

use crate::answers::Answers;
use crate::intent::Language;
use crate::tool::{Family, words};
use crate::toolchain::Toolchain;
use crate::{Error, probe};

impl Toolchain {
    pub fn family_of(&self, language: Language) -> Result<&'static str, Error> {
        Ok(match self.compiler(language)?.family {
            Family::Gcc => "gcc",
            Family::Clang => "clang",
            Family::ClangCl => "clang-cl",
            Family::Cl => "cl",
        })
    }

    /// Numbers and dots.
    pub fn version_of(&self, language: Language, answers: &mut Answers) -> Result<String, Error> {
        let compiler = self.compiler(language)?;
        let arguments = match compiler.family {
            // It prints its banner when it gets no argument.
            Family::Cl => Vec::new(),
            Family::Gcc if language != Language::Cuda => words!["-dumpfullversion", "-dumpversion"],
            _ => words!["--version"],
        };
        let question = compiler.tool.invoke(arguments, &[]);
        let subject = format!("the {} compiler", language.name());
        answers.get(&subject, &format!("{:?} {:?}", question.argv, question.tools), || {
            let text = probe::run(&question, &self.directory)?;
            let version = version_in(&text).ok_or_else(|| {
                Error::new(format!("{} does not tell its version", compiler.tool.program), "check that it runs")
            })?;
            Ok((version.to_owned(), question.tools.clone()))
        })
    }
}

/// The first word of numbers and dots. nvcc gives all three numbers only after a `V`, and Debian's mingw says `12-posix`.
fn version_in(text: &str) -> Option<&str> {
    let numbers = |word| {
        let start = str::split(word, |c: char| !c.is_ascii_digit() && c != '.').next();
        start.filter(|start| start.starts_with(|first: char| first.is_ascii_digit()))
    };
    let words = || text.split_whitespace();
    let of_nvcc = words().find_map(|word| numbers(word.strip_prefix('V')?));
    let is_alone = words().count() == 1;
    of_nvcc.or_else(|| words().filter_map(numbers).find(|version| is_alone || version.contains('.')))
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn each_compilers_version_is_found() {
        for (text, version) in [
            ("12.2.0\n", "12.2.0"),
            ("12-posix\n", "12"),
            ("Debian clang version 19.1.7 (3~deb12u1)\nTarget: x86_64-pc-linux-gnu", "19.1.7"),
            ("Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2 (2025.3.2.20260112)", "2025.3.2"),
            ("Copyright (c) 2005-2025 NVIDIA\nCuda compilation tools, release 12.9, V12.9.86", "12.9.86"),
            ("Microsoft (R) C/C++-Optimierungscompiler Version 19.44.35207 für x64", "19.44.35207"),
        ] {
            assert_eq!(version_in(text), Some(version), "{text}");
        }
    }
}
