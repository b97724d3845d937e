//! A precompiled header for plain C++, with gcc, clang and clang-cl.
//!
//! It is an empty source, compiled with the forced includes of `pch`. So each header is sought just as the plain
//! compile seeks it.

use camino::{Utf8Path, Utf8PathBuf};

use crate::intent::{Compile, Invocation, Language, Options};
use crate::preprocessing::Preprocessing;
use crate::reports::HeaderReport;
use crate::stage::{Declined, Stage, StageWork, guess};
use crate::tool::{Family, beside, words};
use crate::toolchain::Toolchain;

pub struct CxxPrecompilation {
    source: Utf8PathBuf,
    output: Utf8PathBuf,
    invocation: Invocation,
    /// With these in place of its own, a compile uses the precompiled header.
    options: Options,
}

impl Toolchain {
    pub fn cxx_precompilation(&self, options: &Options, directory: &Utf8Path) -> Result<CxxPrecompilation, Declined> {
        let stem = &directory.join("headers");
        let family = self.compiler(Language::Cxx).map_err(|_| "there is no compiler")?.family;
        if family == Family::Cl {
            return Err("cl puts a part of the headers' code into an object of its own");
        }
        if Preprocessing::of(self.target, Language::Cxx, options).forced_includes.len() > options.pch.len() {
            return Err("a flag forces another include");
        }
        let is_gcc = family == Family::Gcc;
        let (source, output) = (beside(stem, ".cpp"), beside(stem, if is_gcc { ".h.gch" } else { ".pch" }));
        let for_clang = |flags: Vec<String>| flags.into_iter().flat_map(|flag| ["-Xclang".to_owned(), flag]);
        let mut making = options.clone();
        let mut using = Options { pch: Vec::new(), ..options.clone() };
        if is_gcc {
            // No such header is written, so that a compile which gcc will not give the precompiled one fails.
            using.flags.extend(words!["-include", beside(stem, ".h")]);
        } else {
            // With no dates in it, it lasts through a touch, and serves another checkout.
            making.flags.extend(for_clang(words!["-emit-pch", "-fno-pch-timestamp", "-fpch-instantiate-templates"]));
            using.flags.extend(for_clang(words!["-include-pch", output]));
        }
        let compile = Compile { language: Language::Cxx, source: &source, object: &output, options: &making };
        let mut invocation = unfolded(self.compile(compile).map_err(|_| "its command cannot be made")?);
        if is_gcc && let Some(language) = invocation.argv.iter_mut().rfind(|word| *word == "c++") {
            language.push_str("-header");
        }
        invocation.files.push((source.clone(), Vec::new()));
        Ok(CxxPrecompilation { source, output, invocation, options: using })
    }

    /// It writes the same files as the plain compile, but its depfile may lack the headers that were precompiled.
    pub fn precompiled_compile(&self, compile: Compile<'_>, with: &CxxPrecompilation) -> Option<Invocation> {
        self.compile(Compile { options: &with.options, ..compile }).ok().map(unfolded)
    }
}

impl CxxPrecompilation {
    /// Lists the headers that were precompiled.
    pub fn report(&self) -> &HeaderReport {
        self.invocation.headers.first().expect("a compile reports its headers")
    }

    pub fn stage(&self) -> Stage {
        let Invocation { argv, files, .. } = self.invocation.clone();
        Stage {
            name: "C++".to_owned(),
            commands: vec![argv],
            outputs: vec![self.output.clone(), self.report().path().to_owned()],
            files,
            work: StageWork::Pass(self.source.clone(), self.report().clone()),
            movable: Some(Vec::new()),
            guess: guess(5.0, 1024),
            ..Stage::default()
        }
    }
}

/// With no response file, which would have the name of the plain compile's.
fn unfolded(mut invocation: Invocation) -> Invocation {
    if let Some(argv) = invocation.unfolded.take() {
        invocation.argv = argv;
        invocation.files.pop();
    }
    invocation
}
