//! Finds each tool: in the usual variables, then on PATH, then where its vendor installs it.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, LAUNCHERS, Target};

use crate::Error;
use crate::intent::Language;
use crate::pins::Pins;
use crate::prebuilt::{Locator, Prebuilt, Request};
use crate::probe::{Answer, Probes};
use crate::probed_paths::track;
use crate::programs::{null_device, on_path};
use crate::tool::{Compiler, Family, Tool, words};
use crate::tools::{gnu, hip, nvcc};
use crate::variables::{flags_variable, split, tool_variable};
use crate::windows::{self, toolkits};

pub(crate) struct Finder {
    pub target: Target,
    pub directory: Utf8PathBuf,
    pub probes: Probes,
    pub pins: Pins,
    /// Whether a language's compiler takes a flag.
    pub tried: HashMap<(Language, Vec<String>), bool>,
}

impl Finder {
    /// The C or C++ compiler.
    pub(crate) fn host_compiler(&mut self, language: Language) -> Result<Compiler, Error> {
        let is_c = language == Language::C;
        let (variable, own_flags, what) = if is_c { ("CC", "CFLAGS", "C") } else { ("CXX", "CXXFLAGS", "C++") };
        let flags = [flags_variable(self.target, "CPPFLAGS")?, flags_variable(self.target, own_flags)?].concat();
        // Whoever chose a C++ compiler wants its C compiler too, and each C++ driver compiles C when told to.
        let is_pinned_by_cxx = self.pins.program("c").is_none() && self.pins.program("cxx").is_some();
        for variable in [variable, "CXX"].into_iter().skip(usize::from(is_pinned_by_cxx)) {
            let Some((name, tool)) = self.named_by(variable)? else { continue };
            match self.identify(tool, &flags)? {
                Ok(compiler) => return Ok(compiler),
                // A plain CXX usually names the compiler for this machine, which a cross build passes over.
                Err(_) if name == variable && self.target != Target::host() => {}
                Err(reason) => {
                    return Err(Error::new(
                        format!("{name}: {reason}"),
                        format!("change {name}, or pass the `--target` that it builds for"),
                    ));
                }
            }
        }
        let names = self.host_names(is_c);
        let mut reasons = Vec::new();
        for (name, is_on_path) in names.iter().flat_map(|name| [(name, true), (name, false)]) {
            let found = if is_on_path { on_path(name) } else { windows::installed(name, self.target, &self.probes) };
            let Some(program) = found else { continue };
            match self.identify(Tool::new(program), &flags)? {
                Ok(compiler) => return Ok(compiler),
                Err(reason) => reasons.push(format!("; {reason}")),
            }
        }
        let triple = self.target.triple();
        if cfg!(windows) && self.target.abi == Abi::Msvc {
            reasons.insert(0, "; then for Visual Studio with its C++ tools and a Windows SDK, and for LLVM".to_owned());
        }
        Err(Error::new(
            format!(
                "found no {what} compiler for {triple}: looked in {variable}, and on PATH for {}{}",
                names.join(", "),
                reasons.concat()
            ),
            format!("install one, or set {variable} to its path"),
        ))
    }

    fn host_names(&self, is_c: bool) -> Vec<String> {
        let [plain, gcc, clang] = if is_c { ["cc", "gcc", "clang"] } else { ["c++", "g++", "clang++"] };
        let prefix = format!("{}-w64-mingw32", self.target.arch.name());
        match self.target.abi {
            Abi::Msvc if cfg!(windows) => words!["cl", "clang-cl"],
            Abi::Msvc => words!["clang-cl", "cl"],
            Abi::Mingw if cfg!(windows) => words![gcc, clang],
            // Debian's other variant has no std::thread before GCC 13.
            Abi::Mingw => {
                words![format!("{prefix}-{gcc}-posix"), format!("{prefix}-{gcc}"), format!("{prefix}-{clang}")]
            }
            Abi::Linux if self.target == Target::host() => words![plain, gcc, clang],
            Abi::Linux => self.cross_name(is_c).into_iter().chain([clang.to_owned()]).collect(),
        }
    }

    /// cc knows the prefix that each target's cross compiler goes by.
    fn cross_name(&self, is_c: bool) -> Option<String> {
        // cc runs the compiler that it names.
        if self.probes.passive {
            return None;
        }
        // cc reads this too. The compiler that it names is then sought like any other.
        opforge_base::env::var("CROSS_COMPILE");
        let mut build = cc::Build::new();
        build.cpp(!is_c).target(&self.target.triple()).host(&Target::host().triple()).opt_level(0).debug(false);
        let compiler = build.cargo_metadata(false).cargo_warnings(false).try_get_compiler().ok()?;
        compiler.path().to_str().map(str::to_owned)
    }

    /// The inner error says why the tool cannot serve this target.
    fn identify(&mut self, mut tool: Tool, flags: &[String]) -> Result<Result<Compiler, String>, Error> {
        Target::supported_host()?;
        tool.settings.extend(self.pins.environment.iter().rev().map(|(name, value)| (name.clone(), value.into())));
        let name = tool.name();
        let is_cl_mode = name.split('-').skip(1).any(|part| part == "cl")
            || cfg!(windows) && name == "icx"
            || tool.arguments.iter().any(|argument| argument == "--driver-mode=cl");
        if (is_cl_mode || name == "cl")
            && let Err(reason) = windows::equip(&mut tool, self.target, &self.probes)
        {
            return Ok(Err(reason));
        }
        let (family, answer) = match name.as_str() {
            "cl" => (Family::Cl, Answer::default()),
            _ if is_cl_mode => {
                (Family::ClangCl, self.ask(&tool, words!["-###", "/nologo", "/c", "/TP", null_device()])?)
            }
            _ => {
                let answer = self.ask(&tool, words!["-###", "-c", "-x", "c++", null_device()])?;
                (if answer.is_gcc { Family::Gcc } else { Family::Clang }, answer)
            }
        };
        let program = &tool.program;
        if family.is_msvc_style() != (self.target.abi == Abi::Msvc) {
            let style = if family.is_msvc_style() { "MSVC" } else { "gcc" };
            return Ok(Err(format!(
                "{program} takes {style}-style options, so it cannot build for {}",
                self.target.triple()
            )));
        }
        match answer.target.as_deref() {
            // A driver that does not say gets the options that gcc and clang share.
            None => {}
            Some(own) if Target::parse(own) == Ok(self.target) => {}
            Some(own) if family == Family::Gcc => {
                return Ok(Err(format!("{program} builds for {own}, not {}", self.target.triple())));
            }
            Some(_) if self.target.abi == Abi::Mingw => {
                tool.arguments.push(format!("--target={}-w64-mingw32", self.target.arch.name()))
            }
            Some(_) => tool.arguments.push(format!("--target={}", self.target.triple())),
        }
        let helpers = answer.programs.iter().flat_map(|program| match program.strip_suffix("cc1plus") {
            Some(directory) => vec![program.clone(), format!("{directory}cc1")],
            None => vec![program.clone()],
        });
        tool.helpers = helpers.filter_map(|program| on_path(&program)).chain(answer.behind).collect();
        if family == Family::Cl {
            let passes = ["c1.dll", "c1xx.dll", "c2.dll"].map(|name| tool.directory().join(name));
            tool.helpers.extend(passes.into_iter().filter(|path| track(path).is_file()));
        }
        Ok(Ok(Compiler {
            is_wrapped: tool.is_wrapped(),
            tool,
            family,
            flags: flags.to_vec(),
            installed: answer.installed,
        }))
    }

    fn ask(&mut self, tool: &Tool, arguments: Vec<String>) -> Result<Answer, Error> {
        self.probes.ask(&tool.invoke(arguments, &[gnu::DRIVER_VARIABLES]), &self.directory)
    }

    pub(crate) fn sycl_compiler(&mut self) -> Result<Compiler, Error> {
        let names: &[&str] = if self.target.abi == Abi::Msvc { &["icx-cl", "icx"] } else { &["icpx"] };
        let oneapi = self.pins.path("ONEAPI_ROOT");
        let roots = [self.pins.path("CMPLR_ROOT"), oneapi.clone().map(toolkits::oneapi_compiler), oneapi];
        let usual = toolkits::oneapi_compiler(toolkits::oneapi());
        let tool = self.vendor_tool("SYCL", "SYCLCXX", names, &roots, &usual)?;
        if self.target.abi == Abi::Mingw {
            return Err(Error::new(
                "Intel's SYCL compiler cannot build for mingw",
                "use `--target x86_64-pc-windows-msvc`",
            ));
        }
        let flags = flags_variable(self.target, "SYCLFLAGS")?;
        let help = format!("set SYCLCXX to the path of {}", names[0]);
        if ["acpp", "syclcc"].iter().any(|name| tool.name().starts_with(name)) {
            return Err(Error::new(format!("{} is AdaptiveCpp, which opforge does not support", tool.program), help));
        }
        let compiler = self.identify(tool, &flags)?.map_err(|reason| Error::new(reason, &help))?;
        if matches!(compiler.family, Family::Gcc | Family::Cl) {
            return Err(Error::new(format!("{} cannot compile SYCL", compiler.tool.program), help));
        }
        Ok(compiler)
    }

    pub(crate) fn cuda_compiler(&mut self) -> Result<Compiler, Error> {
        let roots = ["CUDA_PATH", "CUDA_HOME"].map(|name| self.pins.path(name));
        let mut tool = self.vendor_tool("CUDA", "CUDACXX", &["nvcc"], &roots, &toolkits::cuda())?;
        if self.target.abi == Abi::Mingw {
            return Err(Error::new("nvcc cannot build for mingw", "use `--target x86_64-pc-windows-msvc`, on Windows"));
        }
        let answer = self.ask(&tool, words!["--dryrun", "-E", "-x", "cu", null_device()])?;
        if answer.installed.is_none() && self.ask(&tool, words!["-###"])?.target.is_some() {
            return Err(Error::new(
                format!("{} is not nvcc: opforge does not compile CUDA with clang or gcc", tool.program),
                "set CUDACXX to the path of nvcc, or unset it; CXX chooses the compiler of its host code",
            ));
        }
        let installed = answer.installed.unwrap_or_else(|| tool.real_directory());
        tool.helpers = nvcc::helpers(&installed, self.target).filter_map(|path| on_path(path.as_str())).collect();
        tool.helpers.extend(answer.behind);
        Ok(Compiler {
            is_wrapped: tool.is_wrapped(),
            tool,
            family: Family::Gcc,
            flags: flags_variable(self.target, "CUDAFLAGS")?,
            installed: Some(installed),
        })
    }

    /// With the runtime that its objects are linked to.
    pub(crate) fn hip_compiler(&mut self) -> Result<(Compiler, Prebuilt), Error> {
        if self.target.is_windows() {
            return Err(Error::new("opforge compiles HIP only for Linux", "leave those sources out with `when.linux`"));
        }
        let mut rocm = Prebuilt::default();
        Locator::new(self.target, &self.pins, true)
            .find(Request { toolkit: Some("rocm"), ..Request::default() }, &mut rocm)?;
        let own = hip::compilers(&rocm.root).map(Utf8PathBuf::into_string);
        let found = || own.iter().map(String::as_str).chain(["amdclang++", "clang++"]).find_map(on_path).map(Tool::new);
        let help = "install ROCm's compiler or any clang, or set HIPCXX to its path";
        let tool = self.named_by("HIPCXX")?.map(|(_, tool)| tool).or_else(found).ok_or_else(|| {
            let places = own.join(", ");
            Error::new(
                format!(
                    "found no HIP compiler: looked in HIPCXX, for {places}, and on PATH for amdclang++ and clang++"
                ),
                help,
            )
        })?;
        let flags = flags_variable(self.target, "HIPFLAGS")?;
        let mut compiler = self.identify(tool, &flags)?.map_err(|reason| Error::new(reason, help))?;
        if compiler.family != Family::Clang {
            return Err(Error::new(format!("{} is not clang, so it cannot compile HIP", compiler.tool.program), help));
        }
        hip::equip(&mut compiler.tool, compiler.installed.as_deref(), &rocm.root, self.target);
        Ok((compiler, rocm))
    }

    /// If a variable names a root, no other will do. Otherwise PATH comes before the usual place.
    fn vendor_tool(
        &self,
        what: &str,
        variable: &str,
        names: &[&str],
        roots: &[Option<Utf8PathBuf>],
        usual: &Utf8Path,
    ) -> Result<Tool, Error> {
        if let Some((_, tool)) = self.named_by(variable)? {
            return Ok(tool);
        }
        let under =
            |root: &Utf8Path| names.iter().map(|name| root.join("bin").join(name).into_string()).collect::<Vec<_>>();
        let on_path_too = names.iter().map(|name| (*name).to_owned());
        let chosen: Vec<String> = roots.iter().flatten().flat_map(|root| under(root)).collect();
        let is_chosen = !chosen.is_empty();
        let places = if is_chosen { chosen } else { on_path_too.chain(under(usual)).collect() };
        places.iter().find_map(|place| on_path(place)).map(Tool::new).ok_or_else(|| {
            let root = if what == "CUDA" { "CUDA_PATH" } else { "ONEAPI_ROOT" };
            let places = places
                .iter()
                .map(|place| if names.contains(&place.as_str()) { format!("{place} on PATH") } else { place.clone() });
            Error::new(
                format!(
                    "found no {what} compiler: looked in {variable}, and for {}",
                    places.collect::<Vec<_>>().join(", ")
                ),
                match is_chosen {
                    true => {
                        format!("correct the variable that names that directory, such as {root}, or set {variable}")
                    }
                    false => format!("put {} on PATH, or set {root} to where it is installed", names[0]),
                },
            )
        })
    }

    /// link and lib, or LLVM's counterparts, from beside the compiler if they are there.
    pub(crate) fn msvc_tool(&self, compiler: &Compiler, microsoft: &str, llvm: &str) -> Result<Tool, Error> {
        let key = if microsoft == "link" { "linker" } else { "archiver" };
        if let Some(words) = self.pins.program(key) {
            return Ok(Tool {
                settings: compiler.tool.settings.clone(),
                ..self.tool_of(&pinned_name(key), words.to_vec())?
            });
        }
        let name = if compiler.family == Family::Cl { microsoft } else { llvm };
        let directories = [compiler.installed.as_deref(), Some(compiler.tool.directory())];
        let beside = directories.into_iter().flatten().find_map(|directory| on_path(directory.join(name).as_str()));
        let program = beside.or_else(|| on_path(name)).ok_or_else(|| {
            Error::new(
                format!("found no {name}: looked beside {} and on PATH", compiler.tool.program),
                "install it with the compiler (on Debian, the packages lld and llvm)",
            )
        })?;
        Ok(Tool { settings: compiler.tool.settings.clone(), ..Tool::new(program) })
    }

    pub(crate) fn gnu_archiver(&self, compiler: &Compiler, for_bitcode: bool) -> Result<Tool, Error> {
        if let Some((_, tool)) = self.named_by("AR")? {
            return Ok(tool);
        }
        // ar cannot index bitcode without a plugin of the same release.
        if let Some(program) = for_bitcode.then(|| compiler.beside_driver("llvm-ar")).flatten() {
            return Ok(Tool::new(program));
        }
        let name = compiler.tool.name();
        let prefix =
            ["g++", "gcc", "clang"].iter().find_map(|driver| name.split_once(driver)).map_or("", |(prefix, _)| prefix);
        let names = [format!("{prefix}ar"), "ar".to_owned(), "llvm-ar".to_owned()];
        names.iter().find_map(|name| on_path(name)).map(Tool::new).ok_or_else(|| {
            Error::new(
                format!("found no archiver: looked in AR, and on PATH for {}", names.join(", ")),
                "install binutils, or set AR",
            )
        })
    }

    /// The tool that the toolchain file or else a variable names, and which of them does.
    pub(crate) fn named_by(&self, variable: &str) -> Result<Option<(String, Tool)>, Error> {
        let (name, words) = match (self.pins.in_place_of(variable), tool_variable(self.target, variable)) {
            (Some((key, words)), _) => (pinned_name(key), words.to_vec()),
            (_, Some((name, value))) if on_path(&value).is_some() => (name, vec![value]),
            (_, Some((name, value))) => (name.clone(), split(&name, &value)?),
            (None, None) => return Ok(None),
        };
        self.tool_of(&name, words).map(|tool| Some((name, tool)))
    }

    /// A program with any launcher before it and arguments after it.
    fn tool_of(&self, name: &str, words: Vec<String>) -> Result<Tool, Error> {
        let find = |program: &str| {
            on_path(program).or_else(|| windows::installed(program, self.target, &self.probes)).ok_or_else(|| {
                Error::new(
                    format!("{name} names `{program}`, which is neither a program nor on PATH"),
                    format!("correct {name}, or unset it"),
                )
            })
        };
        let mut words = words.into_iter();
        let mut tool = Tool::new(find(&words.next().unwrap_or_default())?);
        if LAUNCHERS.contains(&tool.name().as_str())
            && let Some(program) = words.next()
        {
            tool.launcher = Some(std::mem::replace(&mut tool.program, find(&program)?));
        }
        tool.arguments = words.collect();
        Ok(tool)
    }
}

fn pinned_name(key: &str) -> String {
    format!("the toolchain file's `{key}`")
}
