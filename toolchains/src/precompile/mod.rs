//! A precompiled header for plain C++.
//!
//! It is an empty source, compiled with the forced includes of `pch`. So each header is sought just as the plain
//! compile seeks it.

mod cl;

use camino::{Utf8Path, Utf8PathBuf};

use crate::intent::{Compile, Invocation, Language, Options};
use crate::preprocessing::Preprocessing;
use crate::reports::HeaderReport;
use crate::stage::{Declined, Stage, StageWork, guess};
use crate::tool::{Family, beside, words};
use crate::toolchain::Toolchain;
pub use cl::PchObject;

pub struct CxxPrecompilation {
    family: Family,
    source: Utf8PathBuf,
    output: Utf8PathBuf,
    /// The same as `output`, but for cl.
    object: Utf8PathBuf,
    invocation: Invocation,
    /// With these in place of its own, a compile uses the precompiled header.
    options: Options,
}

impl Toolchain {
    pub fn cxx_precompilation(&self, options: &Options, directory: &Utf8Path) -> Result<CxxPrecompilation, Declined> {
        let stem = &directory.join("headers");
        let compiler = self.compiler(Language::Cxx).map_err(|_| "there is no compiler")?;
        let family = compiler.family;
        // ccache and its like would stop serving the compiles.
        if compiler.tool.launcher.is_some() {
            return Err("the compiler is behind a launcher");
        }
        if Preprocessing::of(self.target, Language::Cxx, options).forced_includes.len() > options.pch.len() {
            return Err("a flag forces another include");
        }
        let is_gcc = family == Family::Gcc;
        let (source, output) = (beside(stem, ".cpp"), beside(stem, if is_gcc { ".h.gch" } else { ".pch" }));
        let for_clang = |flags: Vec<String>| flags.into_iter().flat_map(|flag| ["-Xclang".to_owned(), flag]);
        let (mut making, mut object) = (options.clone(), output.clone());
        let mut using = Options { pch: Vec::new(), ..options.clone() };
        match family {
            // No such header is written, so that a compile which gcc will not give the precompiled one fails.
            Family::Gcc => using.flags.extend(words!["-include", beside(stem, ".h")]),
            Family::Cl => {
                let is_debug = |flag: &String| ["Z7", "Zi", "ZI"].iter().any(|name| flag.get(1..) == Some(name));
                if options.debug || options.flags.iter().any(is_debug) {
                    return Err("cl would keep their debug information in an object of its own");
                }
                // All up to that header is precompiled. `/Yl-` leaves out the symbol that would draw the object in.
                let last = options.pch.last().ok_or("there are none")?;
                making.flags.extend(words![format!("/Yc{last}"), format!("/Fp{output}"), "/Yl-"]);
                using.pch.clone_from(&options.pch);
                let pragmas = self.directory.join(beside(stem, ".h"));
                using.flags.extend(words![format!("/Yu{last}"), format!("/Fp{output}"), format!("/FI{pragmas}")]);
                object = beside(stem, ".obj");
            }
            _ => {
                // With no dates in it, it lasts through a touch, and serves another checkout.
                let flags = words!["-emit-pch", "-fno-pch-timestamp", "-fpch-instantiate-templates"];
                making.flags.extend(for_clang(flags));
                using.flags.extend(for_clang(words!["-include-pch", output]));
            }
        }
        let compile = Compile { language: Language::Cxx, source: &source, object: &object, options: &making };
        let mut invocation = unfolded(self.compile(compile).map_err(|_| "its command cannot be made")?);
        if is_gcc && let Some(language) = invocation.argv.iter_mut().rfind(|word| *word == "c++") {
            language.push_str("-header");
        }
        invocation.files.push((source.clone(), Vec::new()));
        Ok(CxxPrecompilation { family, source, output, object, invocation, options: using })
    }

    /// It writes the same files as the plain compile, but its list of headers may lack those that were precompiled.
    pub fn precompiled_compile(&self, compile: Compile<'_>, with: &CxxPrecompilation) -> Option<Invocation> {
        self.compile(Compile { options: &with.options, ..compile }).ok().map(unfolded)
    }

    /// For cl, compiles the empty source again, now with the precompiled header. Its object is the first output.
    pub fn precompiled_probe(&self, with: &CxxPrecompilation) -> Option<Stage> {
        let object = with.object.with_file_name("probe.obj");
        let compile =
            Compile { language: Language::Cxx, source: &with.source, object: &object, options: &with.options };
        let stage = Stage::of_driver(self.precompiled_compile(compile, with)?, with.output.clone(), &object);
        Some(Stage { inputs: [stage.inputs, vec![with.pragmas()]].concat(), movable: None, ..stage })
    }
}

impl CxxPrecompilation {
    /// Lists the headers that were precompiled.
    pub fn report(&self) -> &HeaderReport {
        self.invocation.headers.first().expect("a compile reports its headers")
    }

    /// cl's [`PchObject`].
    pub fn object(&self) -> Option<&Utf8Path> {
        (self.family == Family::Cl).then_some(&self.object)
    }

    /// Where [`PchObject::pragmas`] must be written.
    pub fn pragmas(&self) -> Utf8PathBuf {
        self.object.with_extension("h")
    }

    pub fn stage(&self) -> Stage {
        let Invocation { argv, files, .. } = self.invocation.clone();
        let outputs = [self.output.as_path(), self.report().path()].into_iter().chain(self.object());
        Stage {
            name: "C++".to_owned(),
            commands: vec![argv],
            outputs: outputs.map(Utf8Path::to_owned).collect(),
            files,
            work: StageWork::Pass(self.source.clone(), self.report().clone()),
            // gcc and cl write an image of their memory, which takes hundreds of megabytes and seconds to store.
            movable: (![Family::Gcc, Family::Cl].contains(&self.family)).then(Vec::new),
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
