//! The tools for one target, each found when it is first needed, and the choice of which one serves an intent.

mod assembly;
mod glue;
mod questions;
mod resolve_flags;
mod resources;
mod sanitizers;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Target, lock};

use crate::discover::Finder;
use crate::intent::{Compile, DeviceLink, Externals, Invocation, Language, Link, Options, Product, host_language};
use crate::link_flags::take_export_files;
use crate::link_inputs::{LinkInputs, LinkQuery};
use crate::pins::Pins;
use crate::prebuilt::{Prebuilt, link_arguments};
use crate::probe::Probes;
use crate::runtime_files::dll_directories;
use crate::search::{SearchPath, Searches};
use crate::tool::{Compiler, Family, Tool};
use crate::tools::{assembler, gnu, gnu_link, hip, icx, msvc, msvc_link, nvcc, openmp, resource};
use crate::variables::flags_variable;
use crate::{Error, flags};
pub use questions::PROBE_OUTPUT;

type Lazy<T> = OnceLock<Result<T, Error>>;

pub struct Toolchain {
    pub(crate) target: Target,
    pub(crate) directory: Utf8PathBuf,
    finder: Mutex<Finder>,
    c: Lazy<Compiler>,
    cxx: Lazy<Compiler>,
    sycl: Lazy<Compiler>,
    cuda: Lazy<Compiler>,
    cuda_host: Lazy<()>,
    hip: Lazy<(Compiler, Prebuilt)>,
    assembler: Lazy<Compiler>,
    resource: Lazy<Compiler>,
    msvc_linker: Lazy<Tool>,
    archiver: Lazy<Tool>,
    searches: Searches,
}

impl Toolchain {
    /// Commands will run in `directory`. `probes` is what [`Self::probes`] last gave, or empty.
    pub fn new(target: Target, directory: &Utf8Path, probes: &[u8]) -> Self {
        let finder = Finder {
            target,
            directory: directory.to_owned(),
            probes: Probes::from_bytes(probes),
            pins: Pins::default(),
            tried: HashMap::new(),
        };
        Self {
            target,
            directory: directory.to_owned(),
            finder: Mutex::new(finder),
            c: Lazy::new(),
            cxx: Lazy::new(),
            sycl: Lazy::new(),
            cuda: Lazy::new(),
            cuda_host: Lazy::new(),
            hip: Lazy::new(),
            assembler: Lazy::new(),
            resource: Lazy::new(),
            msvc_linker: Lazy::new(),
            archiver: Lazy::new(),
            searches: Searches::default(),
        }
    }

    pub fn pinned(self, pins: Pins) -> Self {
        self.finder().pins = pins;
        self
    }

    /// Starts no process from now on, and so knows only the tools that the probes remember.
    pub fn passive(self) -> Self {
        self.finder().probes.passive = true;
        self
    }

    /// Whether it may start no process.
    pub fn is_passive(&self) -> bool {
        self.finder().probes.passive
    }

    /// What the tools said about themselves, if that is more than was passed to [`Self::new`].
    pub fn probes(&self) -> Option<Vec<u8>> {
        self.finder().probes.changed_bytes()
    }

    pub(crate) fn finder(&self) -> MutexGuard<'_, Finder> {
        lock(&self.finder)
    }

    pub(crate) fn compiler(&self, language: Language) -> Result<&Compiler, Error> {
        let found = match language {
            Language::C => self.c.get_or_init(|| self.finder().host_compiler(language)),
            Language::Cxx => self.cxx.get_or_init(|| self.finder().host_compiler(language)),
            Language::Sycl => self.sycl.get_or_init(|| self.finder().sycl_compiler()),
            Language::Cuda => self.cuda.get_or_init(|| self.finder().cuda_compiler()),
            Language::Assembly => self.assembler.get_or_init(|| self.find_assembler()),
            Language::Resource => self.resource.get_or_init(|| self.find_resource_compiler()),
            Language::Hip => return self.hip().map(|(compiler, _)| compiler),
        };
        found.as_ref().map_err(Error::clone)
    }

    pub(crate) fn hip(&self) -> Result<&(Compiler, Prebuilt), Error> {
        self.hip.get_or_init(|| self.finder().hip_compiler()).as_ref().map_err(Error::clone)
    }

    /// Whether a script or a launcher has a part in compiling `language`, and so may do anything.
    pub fn is_wrapped(&self, language: Language) -> bool {
        [language, host_language(language)]
            .into_iter()
            .any(|language| self.compiler(language).is_ok_and(|it| it.is_wrapped))
    }

    pub fn compile(&self, compile: Compile<'_>) -> Result<Invocation, Error> {
        let (compiler, options) =
            (self.compiler(compile.language)?, self.resolve_flags(compile.language, compile.options)?);
        let compile = Compile { options: &options, ..compile };
        match compile.language {
            Language::Assembly => {
                Ok(assembler::compile(compiler, self.target, compile, self.assembler_flags(&options)?))
            }
            Language::Resource => resource::compile(compiler, self.target, compile),
            Language::Hip => Ok(hip::compile(compiler, self.target, compile)),
            Language::Sycl => {
                let host = self.compiler(Language::Cxx)?;
                Ok(icx::compile(compiler, host, self.target, compile))
            }
            Language::Cuda => {
                let host = self.compiler(Language::Cxx)?;
                let invocation = nvcc::compile(compiler, host, self.target, &self.directory, compile)?;
                if !nvcc::takes_any_host(&invocation) {
                    let check = || nvcc::check_host(compiler, host, &mut self.finder().probes, &self.directory);
                    self.cuda_host.get_or_init(check).clone()?;
                }
                Ok(invocation)
            }
            _ if compiler.family.is_msvc_style() => Ok(msvc::compile(compiler, compile)),
            _ => Ok(gnu::compile(compiler, self.target, compile)),
        }
    }

    /// Where the passes of `compile` look for headers. The compiler is asked once for each set of flags.
    pub fn search_paths(&self, compile: Compile<'_>) -> Result<Vec<SearchPath>, Error> {
        // Macros do not move the search, and without them many targets ask the same question.
        let options = Options { defines: Vec::new(), pch: Vec::new(), ..compile.options.clone() };
        let options = self.resolve_flags(compile.language, &options)?;
        let (compile, compiler) = (Compile { options: &options, ..compile }, self.compiler(compile.language)?);
        let host = self.compiler(host_language(compile.language))?;
        let is_cl = host.family == Family::Cl;
        let question = match compile.language {
            Language::Assembly | Language::Resource => None,
            Language::Sycl => Some(icx::search(compiler, host, self.target, compile)),
            Language::Hip => Some(hip::search(compiler, self.target, compile)),
            Language::Cuda => (!is_cl).then(|| nvcc::search(compiler, host, self.target, compile)),
            _ if compiler.family.is_msvc_style() => msvc::search(compiler, compile),
            _ => Some(gnu::search(compiler, self.target, compile)),
        };
        let mut paths = match question {
            Some(question) => self.searches.ask(question, &self.directory, compile.source)?,
            None => Vec::new(),
        };
        if paths.is_empty() || is_cl && options.sycl.foreign_host {
            let toolkit = match compile.language {
                Language::Sycl => Some(icx::root(compiler).join("include")),
                Language::Cuda => Some(nvcc::root(compiler).join("include")),
                _ => None,
            };
            paths.push(SearchPath::from_flags(self.target, compile, &host.tool, toolkit));
        }
        for path in &mut paths {
            path.through_includers = host.family.is_msvc_style();
        }
        Ok(paths)
    }

    pub fn device_link(&self, link: DeviceLink<'_>) -> Result<Invocation, Error> {
        let (compiler, host) = (self.compiler(link.language)?, self.compiler(Language::Cxx)?);
        let options = self.resolve_flags(link.language, link.options)?;
        let link = DeviceLink { options: &options, ..link };
        Ok(match link.language {
            Language::Hip => hip::device_link(compiler, link, self.merges_objects(link.language, link.options)?),
            Language::Sycl => icx::device_link(compiler, host, link),
            _ => nvcc::device_link(compiler, host, self.target, link),
        })
    }

    /// Whether a device link's output holds the host code of its objects too, and so takes their place in the link.
    pub fn merges_objects(&self, language: Language, options: &Options) -> Result<bool, Error> {
        if language != Language::Hip {
            return Ok(false);
        }
        hip::has_new_driver(self.compiler(language)?, options, &mut self.finder().probes, &self.directory)
    }

    pub fn archive(
        &self,
        objects: &[Utf8PathBuf],
        output: &Utf8Path,
        stem: &Utf8Path,
        has_bitcode: bool,
    ) -> Result<Invocation, Error> {
        let archiver = self.archiver()?;
        Ok(match self.target.abi {
            Abi::Msvc => msvc_link::archive(archiver, self.target, objects, output, stem),
            _ if has_bitcode => {
                let compiler = self.any_host_compiler()?;
                gnu_link::archive(&self.finder().gnu_archiver(compiler, true)?, objects, output, stem)
            }
            _ => gnu_link::archive(archiver, objects, output, stem),
        })
    }

    /// Whether the linker takes a cycle's exports from .exp files, which [`Self::export_file`] makes.
    pub fn uses_export_files(&self) -> Result<bool, Error> {
        Ok(self.target.abi == Abi::Msvc && self.any_host_compiler()?.family == Family::Cl)
    }

    /// Runs `lib /DEF`, which writes `library` and an .exp file beside it.
    pub fn export_file(
        &self,
        link: &Link<'_>,
        definitions: &Utf8Path,
        library: &Utf8Path,
    ) -> Result<Invocation, Error> {
        let outside = self.outside_arguments(link.product, link.externals)?;
        Ok(msvc_link::export_file(self.archiver()?, self.target, link, &outside, definitions, library))
    }

    pub fn link(&self, link: &Link<'_>) -> Result<Invocation, Error> {
        let (linker, mut outside) =
            (self.linker(link.externals)?, self.outside_arguments(link.product, link.externals)?);
        if link.product != Product::Executable {
            take_export_files(self.target.abi, &mut outside);
        }
        Ok(match self.target.abi {
            Abi::Msvc => msvc_link::link(linker, self.target, link, outside),
            _ => gnu_link::link(linker, self.target, link, outside),
        })
    }

    /// The means to learn which files outside the project such a link will read.
    pub fn link_query(&self, product: Product, externals: &Externals) -> Result<LinkQuery, Error> {
        let (linker, outside) = (self.linker(externals)?, self.outside_arguments(product, externals)?);
        Ok(LinkQuery::new(linker, self.target, &self.directory, product, outside))
    }

    pub fn link_inputs(&self, query: &LinkQuery) -> Result<LinkInputs, Error> {
        query.run(&mut self.finder().probes)
    }

    /// Those of the flags for sources in `language` that their link needs as well. A missing compiler adds none.
    pub fn flags_for_link(&self, language: Option<Language>, options: &Options) -> Vec<String> {
        let resolved = language.and_then(|language| self.resolve_flags(language, options).ok());
        self.for_link(&resolved.as_deref().unwrap_or(options).flags)
    }

    fn for_link(&self, flags: &[String]) -> Vec<String> {
        if self.target.abi == Abi::Msvc { Vec::new() } else { flags::for_link(flags) }
    }

    /// The directories that hold the toolkits' shared libraries, and for Windows single DLLs too.
    pub fn runtime_directories(&self, externals: &Externals) -> Result<Vec<Utf8PathBuf>, Error> {
        let mut directories = Vec::new();
        if externals.sycl {
            let root = icx::root(self.compiler(Language::Sycl)?);
            directories.extend(if self.target.is_windows() { dll_directories(&root) } else { vec![root.join("lib")] });
        }
        if externals.cuda && self.target.is_windows() {
            directories.extend(dll_directories(nvcc::root(self.compiler(Language::Cuda)?)));
        }
        if !externals.instrumentation.is_empty() {
            directories.extend(sanitizers::dlls(self.any_host_compiler()?, self.target.arch.name()));
        }
        if self.target.abi == Abi::Mingw {
            directories.push(self.linker(externals)?.directory().to_owned());
        }
        Ok(directories)
    }

    pub(crate) fn any_host_compiler(&self) -> Result<&Compiler, Error> {
        self.compiler(Language::Cxx).or_else(|error| self.compiler(Language::C).map_err(|_| error))
    }

    pub(crate) fn archiver(&self) -> Result<&Tool, Error> {
        let compiler = self.any_host_compiler()?;
        let found = self.archiver.get_or_init(|| match self.target.abi {
            Abi::Msvc => self.finder().msvc_tool(compiler, "lib", "llvm-lib"),
            _ => self.finder().gnu_archiver(compiler, false),
        });
        found.as_ref().map_err(Error::clone)
    }

    fn driver(&self, externals: &Externals) -> Result<&Compiler, Error> {
        self.compiler(if externals.cxx { Language::Cxx } else { Language::C })
    }

    pub(crate) fn linker(&self, externals: &Externals) -> Result<&Tool, Error> {
        if self.target.abi != Abi::Msvc {
            return Ok(&self.driver(externals)?.tool);
        }
        let compiler = self.any_host_compiler()?;
        self.msvc_linker
            .get_or_init(|| self.finder().msvc_tool(compiler, "link", "lld-link"))
            .as_ref()
            .map_err(Error::clone)
    }

    /// Which linker a gcc-style driver is to run, unless its `arguments` say. Only lld reads bitcode with no plugin.
    fn linker_choice(&self, externals: &Externals, arguments: &[String]) -> Result<Option<String>, Error> {
        let driver = self.driver(externals)?;
        let all = || driver.tool.arguments.iter().chain(arguments);
        if self.target.abi == Abi::Msvc || all().any(|it| it.starts_with("-fuse-ld=") || it.starts_with("--ld-path=")) {
            return Ok(None);
        }
        let has_bitcode = driver.family == Family::Clang && all().any(|flag| flags::turns_lto(flag) == Some(true));
        Ok(match self.finder().pins.program("linker") {
            Some([path, ..]) if path.contains(['/', '\\']) => Some(format!("--ld-path={path}")),
            Some([name, ..]) => Some(format!("-fuse-ld={}", name.trim_start_matches("ld."))),
            _ => (has_bitcode && driver.beside_driver("ld.lld").is_some()).then(|| "-fuse-ld=lld".to_owned()),
        })
    }

    /// The user's flags, then the toolkits' libraries, which those flags may need.
    fn outside_arguments(&self, product: Product, externals: &Externals) -> Result<Vec<String>, Error> {
        let mut arguments = self.for_link(&self.driver(externals)?.flags);
        arguments.extend(flags_variable(self.target, "LDFLAGS")?);
        arguments.extend(externals.flags.iter().cloned());
        arguments.splice(..0, self.linker_choice(externals, &arguments)?);
        arguments.extend(self.instrumentation_runtimes(product, externals)?);
        if externals.hip {
            arguments.extend(link_arguments(self.target, &self.hip()?.1.files));
        }
        if externals.sycl {
            arguments.extend(icx::libraries(self.compiler(Language::Sycl)?, self.target, externals));
        }
        if externals.intel_openmp {
            openmp::use_intels(&icx::root(self.compiler(Language::Sycl)?), self.target, &mut arguments);
        }
        if externals.cuda {
            arguments.extend(nvcc::libraries(self.compiler(Language::Cuda)?, self.target, externals));
            arguments.extend(msvc_link::beside_cuda_runtime(self.target, externals));
        }
        arguments.extend(match self.target.abi {
            Abi::Msvc => msvc_link::system_libraries(self.linker(externals)?, externals),
            _ => gnu_link::system_libraries(self.target, externals),
        });
        Ok(arguments)
    }
}
