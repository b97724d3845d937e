//! What a compile tells the preprocessor, worked out with no tool, for reading sources without one.

use camino::Utf8PathBuf;
use opforge_base::{Abi, Macro, Passes, Target};

use crate::command_line::{Rank, Role, preprocessor_setting};
use crate::flags::{self, Audience};
use crate::intent::{Language, Options};
use crate::variables::flags_variable;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preprocessing {
    pub standard: Option<String>,
    /// In search order, without the compiler's own.
    pub include: Vec<Utf8PathBuf>,
    pub forced_includes: Vec<Utf8PathBuf>,
    pub macros: Vec<Macro>,
    /// A flag or variable changes what the compiler sees or emits in a way that the above do not show.
    pub incomplete: bool,
}

/// Flags that leave macros and symbols alone, by how they start.
const HARMLESS: &[&str] = &[
    "-W",
    "/W",
    "/w",
    "-w",
    "-O",
    "/O",
    "-g",
    "/Z7",
    "-fPIC",
    "-fpic",
    "-pipe",
    "-pedantic",
    "-fdiagnostics",
    "/bigobj",
    "/EH",
    "/utf-8",
    "/permissive",
    "/Gy",
    "/nologo",
    "/MD",
    "/MT",
    "-fvisibility",
    "-fno-strict",
    "-fno-omit",
    "-ffunction-sections",
    "-fdata-sections",
    "-flto",
    "-fno-lto",
];

impl Preprocessing {
    pub fn of(target: Target, language: Language, options: &Options) -> Self {
        let mut result = Self {
            standard: options.standard(language).map(str::to_owned),
            include: options.include.clone(),
            forced_includes: options.first_headers(language).iter().map(Utf8PathBuf::from).collect(),
            macros: options.all_defines().map(|define| Macro::Define(define.to_owned())).collect(),
            ..Self::default()
        };
        if target.abi == Abi::Msvc && options.crt.debug {
            result.macros.push(Macro::Define("_DEBUG".to_owned()));
        }
        if target.abi == Abi::Msvc && !options.crt.dynamic {
            result.macros.push(Macro::Undefine("_DLL".to_owned()));
        }
        let variable = |name: &str| flags_variable(target, name).unwrap_or_default();
        let (compiler, host_flags) = if language.is_cxx() { ("CXX", "CXXFLAGS") } else { ("CC", "CFLAGS") };
        let in_compiler = variable(compiler).into_iter().skip_while(|word| !word.starts_with('-')).collect();
        let own = match language {
            Language::Sycl => [variable("SYCLFLAGS"), options.sycl.flags.clone()].concat(),
            Language::Cuda => [
                variable("CUDAFLAGS"),
                variable("NVCC_PREPEND_FLAGS"),
                variable("NVCC_APPEND_FLAGS"),
                options.cuda.flags.clone(),
            ]
            .concat(),
            Language::Hip => [variable("HIPFLAGS"), options.hip.flags.clone()].concat(),
            _ => Vec::new(),
        };
        let passes = match language {
            Language::Sycl => &options.sycl.passes,
            Language::Cuda => &options.cuda.passes,
            Language::Hip => &options.hip.passes,
            _ => &Passes::default(),
        };
        // These may not apply, or not to all of the source, so they count only by raising doubt.
        let mut doubtful = Self::default();
        doubtful.read(&[&options.try_flags[..], &passes.host, &passes.device].concat());
        result.incomplete = doubtful != Self::default();
        let ambient = if target.abi == Abi::Msvc { [variable("CL"), variable("_CL_")].concat() } else { Vec::new() };
        result.read(
            &[in_compiler, variable("CPPFLAGS"), variable(host_flags), options.flags.clone(), own, ambient].concat(),
        );
        result
    }

    /// Takes in one option. A directory that is searched after the user's own goes to `system`.
    pub fn add(&mut self, role: Role, value: &str, system: &mut Vec<Utf8PathBuf>) {
        match role {
            Role::Define => self.macros.push(Macro::Define(value.to_owned())),
            Role::Undefine => self.macros.push(Macro::Undefine(value.to_owned())),
            Role::Directory(rank) if rank <= Rank::User => self.include.push(value.into()),
            Role::Directory(_) => system.push(value.into()),
            Role::ForcedInclude => self.forced_includes.push(value.into()),
            Role::Standard => self.standard = Some(value.to_owned()),
        }
    }

    fn read(&mut self, flags: &[String]) {
        let mut system = Vec::new();
        for (audience, words) in flags::route(flags) {
            if let Some((role, value)) = preprocessor_setting(words) {
                self.add(role, value, &mut system);
            } else {
                let hides_flags =
                    ["-Wp,", "-Xcompiler", "--compiler-options"].iter().any(|start| words[0].starts_with(start));
                self.incomplete |= hides_flags
                    || audience == Audience::Host && !HARMLESS.iter().any(|start| words[0].starts_with(start));
            }
        }
        self.include.extend(system);
    }
}
