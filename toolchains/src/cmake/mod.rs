//! CMake packages. They are programs, so CMake runs them: it configures a small project that uses the package.

mod reply;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Arch, Target};

use crate::answers::Answers;
use crate::intent::{Externals, Invocation, Language};
use crate::prebuilt::{LibraryFile, Locator, Prebuilt};
use crate::programs::on_path;
use crate::tool::{Tool, words};
use crate::toolchain::Toolchain;
use crate::{Error, probe};
use reply::Usage;

const PROJECT: &str = include_str!("CMakeLists.txt");

#[derive(Clone, Copy, Debug)]
pub struct CmakeRequest<'a> {
    pub package: &'a str,
    /// None stands for `PACKAGE::PACKAGE`.
    pub targets: &'a [String],
    pub components: &'a [String],
    pub root: Option<&'a Utf8Path>,
    pub debug: bool,
}

impl Locator<'_> {
    /// What [`Self::find`] is given afterwards adds to it.
    pub fn cmake_package(
        &mut self,
        request: CmakeRequest<'_>,
        toolchain: &Toolchain,
        answers: &mut Answers,
        found: &mut Prebuilt,
    ) -> Result<(), Error> {
        let cmake = on_path("cmake").ok_or_else(|| {
            Error::new("found no cmake on PATH, and only it can read a CMake package", "install CMake 3.20 or later")
        })?;
        let tool = Tool { settings: toolchain.compiler(Language::Cxx)?.tool.settings.clone(), ..Tool::new(cmake) };
        let variables = cmake_variables();
        let variables: Vec<&str> = variables.iter().map(String::as_str).collect();
        let mut question = tool.invoke(self.cmake_arguments(request, toolchain)?, &[&variables]);
        question.tools.extend(toolchain.compiler(Language::Cxx)?.tool.files());

        let subject = format!("CMake, about {} {:?},", request.package, request.targets);
        let usage: Usage =
            answers.get(&subject, &format!("{PROJECT} {:?} {:?}", question.argv, question.environment), || {
                let usage = ask(&question, request)?;
                let libraries = usage.link.iter().map(Utf8PathBuf::from).filter(|path| path.is_absolute());
                // A package reads the file of each configuration that lies beside its own.
                let directories = usage.read.iter().filter_map(|path| Some(path.parent()?.to_owned()));
                let mut paths: Vec<Utf8PathBuf> = [&question.tools[..], &usage.read].concat();
                paths.extend(libraries.chain(directories).chain(self.cmake_places(request)));
                paths.sort();
                paths.dedup();
                Ok((usage, paths))
            })?;
        // The question holds only the variables that are set. Reading these makes a new one configure again.
        for package in &usage.packages {
            for name in
                [format!("{package}_ROOT"), format!("{}_ROOT", package.to_uppercase()), format!("{package}_DIR")]
            {
                self.pins.variable(&name);
            }
        }
        if let Some(root) =
            request.root.filter(|root| usage.directory.is_absolute() && !is_under(&usage.directory, root))
        {
            let message = format!("{root} does not hold `{}`: CMake found it in {}", request.package, usage.directory);
            return Err(Error::new(message, "correct `root`, or remove it"));
        }
        self.add_usage(usage, found);
        Ok(())
    }

    fn cmake_arguments(&self, request: CmakeRequest<'_>, toolchain: &Toolchain) -> Result<Vec<String>, Error> {
        let list = |paths: Vec<Utf8PathBuf>| paths.iter().map(|path| slashed(path)).collect::<Vec<_>>().join(";");
        let command = |tool: &Tool| [vec![slashed(&tool.program)], tool.arguments.clone()].concat().join(";");
        let mut settings = vec![
            ("OPFORGE_PACKAGE".to_owned(), request.package.to_owned()),
            ("OPFORGE_TARGETS".to_owned(), request.targets.join(";")),
            ("OPFORGE_COMPONENTS".to_owned(), request.components.join(";")),
            ("CMAKE_BUILD_TYPE".to_owned(), if request.debug { "Debug" } else { "Release" }.to_owned()),
            ("CMAKE_CXX_COMPILER".to_owned(), command(&toolchain.compiler(Language::Cxx)?.tool)),
            // CMake runs in another directory, so it could not follow a relative one.
            ("CMAKE_PREFIX_PATH".to_owned(), list(self.cmake_prefixes(request))),
        ];
        // CMake refuses a C++ driver as the compiler for C.
        let c = &toolchain.compiler(Language::C)?.tool;
        let name =
            c.name().replace("clang++", "clang").replace("g++", "gcc").replace("c++", "cc").replace("icpx", "icx");
        let program = on_path(c.directory().join(&name).as_str()).or_else(|| on_path(&name));
        settings
            .extend(program.map(|program| ("CMAKE_C_COMPILER".to_owned(), command(&Tool { program, ..c.clone() }))));
        if self.target != Target::host() {
            let system = if self.target.is_windows() { "Windows" } else { "Linux" };
            let is_amd64 = self.target.is_windows() && self.target.arch == Arch::X86_64;
            let processor = if is_amd64 { "AMD64" } else { self.target.arch.name() };
            settings.push(("CMAKE_SYSTEM_NAME".to_owned(), system.to_owned()));
            settings.push(("CMAKE_SYSTEM_PROCESSOR".to_owned(), processor.to_owned()));
        }
        if self.target.abi == Abi::Msvc {
            // Linking a trial would take a resource compiler and a manifest tool, which opforge itself does without.
            settings.push(("CMAKE_TRY_COMPILE_TARGET_TYPE".to_owned(), "STATIC_LIBRARY".to_owned()));
            settings.push(("CMAKE_LINKER".to_owned(), slashed(&toolchain.linker(&Externals::default())?.program)));
        }
        // CMake needs a program to build its trials with, and opforge comes with one.
        let own = || on_path(std::env::current_exe().ok()?.with_file_name("opforge-ninja").to_str()?);
        let ninja = on_path("ninja").or_else(own);
        let mut arguments = words!["-Wno-dev", "--no-warn-unused-cli"];
        arguments.extend(
            ninja.iter().flat_map(|ninja| words!["-GNinja", format!("-DCMAKE_MAKE_PROGRAM={}", slashed(ninja))]),
        );
        arguments.extend(settings.iter().map(|(name, value)| format!("-D{name}={value}")));
        Ok(arguments)
    }

    fn cmake_prefixes(&self, request: CmakeRequest<'_>) -> Vec<Utf8PathBuf> {
        request.root.map(Utf8Path::to_owned).into_iter().chain(self.path_list("CMAKE_PREFIX_PATH")).collect()
    }

    /// The directories that change when the package is installed somewhere else that CMake looks. CMake does not report
    /// them.
    fn cmake_places(&self, request: CmakeRequest<'_>) -> Vec<Utf8PathBuf> {
        let named = ["ROOT", "DIR"].iter().flat_map(|end| self.path_list(&format!("{}_{end}", request.package)));
        let of_path = self.path_list("PATH").into_iter().filter_map(|bin| Some(bin.parent()?.to_owned()));
        let prefixes = self.cmake_prefixes(request).into_iter().chain(named).chain(of_path);
        let multiarch = format!("lib/{}-linux-gnu/", self.target.arch.name());
        let mut places = Vec::new();
        for prefix in prefixes.chain(["/usr/local".into(), "/usr".into()]) {
            for directory in ["", "lib/", "lib64/", "share/", &multiarch] {
                places.push(prefix.join(format!("{directory}cmake")));
                for name in [request.package.to_owned(), request.package.to_lowercase()] {
                    places.extend(
                        [format!("{directory}{name}"), format!("{directory}cmake/{name}")].map(|it| prefix.join(it)),
                    );
                    places.extend(
                        [format!("{name}Config.cmake"), format!("{name}-config.cmake")].map(|it| prefix.join(it)),
                    );
                }
            }
        }
        places
    }

    fn add_usage(&mut self, usage: Usage, found: &mut Prebuilt) {
        let is_library_directory =
            |directory: &&Utf8Path| matches!(directory.file_name(), Some("lib" | "lib64" | "share"));
        let prefix = usage.directory.ancestors().find(is_library_directory).and_then(Utf8Path::parent);
        found.root = prefix.unwrap_or(&usage.directory).to_owned();
        found.version = usage.version;
        found.include = usage.include;
        found.defines = usage.defines;
        found.flags = usage.flags;
        found.defaults = vec![("std", usage.standards), ("c.flags", usage.c_flags), ("cxx.flags", usage.cxx_flags)];
        self.consulted.extend(usage.read);
        // Such a flag applies to the files after it, so then all must stay in their places.
        let is_ordered = usage.link.iter().any(|word| word.contains("whole-archive"));
        for word in usage.link {
            let path = Utf8PathBuf::from(&word);
            if !path.is_absolute() || !self.is_file(&path) {
                found.link_flags.push(word);
            } else if is_ordered {
                found.system_files.push(path);
                found.link_flags.push(word);
            } else if found.files.iter().all(|file| file.path != path) {
                found.files.push(LibraryFile::at(path));
            }
        }
    }
}

/// Those of the environment that CMake's searches read. A package may look for others by any name.
fn cmake_variables() -> Vec<String> {
    const USUAL: [&str; 9] = [
        "CMAKE_TOOLCHAIN_FILE",
        "PKG_CONFIG_PATH",
        "PATH",
        "CUDA_PATH",
        "ROCM_PATH",
        "CONDA_PREFIX",
        "VIRTUAL_ENV",
        "CFLAGS",
        "CXXFLAGS",
    ];
    let is_read = |name: &String| {
        ["CMAKE_", "PKG_CONFIG"].iter().any(|start| name.starts_with(start))
            || ["ROOT", "_DIR", "_HOME"].iter().any(|end| name.ends_with(end))
                && !["OPFORGE_", "XDG_"].iter().any(|start| name.starts_with(start))
    };
    let set = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    set.filter(is_read).chain(USUAL.map(str::to_owned)).collect()
}

fn ask(question: &Invocation, request: CmakeRequest<'_>) -> Result<Usage, Error> {
    let failed =
        |error: std::io::Error| Error::new(format!("cannot write a project for CMake: {error}"), "check TMPDIR");
    let scratch = tempfile::Builder::new().prefix("opforge-cmake").tempdir().map_err(failed)?;
    let directory = opforge_base::paths::normalise(scratch.path()).map_err(failed)?;
    let build = directory.join("build");
    std::fs::write(directory.join("CMakeLists.txt"), PROJECT).and_then(|()| reply::request(&build)).map_err(failed)?;
    let mut question = question.clone();
    question.argv.extend(words!["-S", directory, "-B", build]);
    let output = probe::run(&question, &directory)?;
    if let Some(start) = output.find("CMake Error") {
        return Err(refusal(&output[start..], request));
    }
    if let Ok(text) = std::fs::read_to_string(build.join("no-target.txt")) {
        let mut lines = text.lines();
        let message = format!("the CMake package `{}` has no target `{}`", request.package, lines.next().unwrap_or(""));
        return Err(match lines.next().filter(|offered| !offered.is_empty()) {
            Some(offered) => Error::new(message, format!("set `targets` to some of: {offered}")),
            None => Error::new(message, "it offers none, so import it with `root` and `libs`"),
        });
    }
    reply::read(&directory, &build).map_err(|reason| Error::new(reason, "import it with `root` and `libs`"))
}

/// `text` starts with CMake's error, whose lines are indented.
fn refusal(text: &str, request: CmakeRequest<'_>) -> Error {
    let mut lines = text.lines();
    let first = lines.next().unwrap_or("");
    let body = lines.take_while(|line| line.trim().is_empty() || line.starts_with(' '));
    let body = body.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    let package = request.package;
    if body.contains(&format!("By not providing \"Find{package}.cmake\"")) {
        let help = match request.root {
            Some(_) => "correct `root`, which should hold `lib/cmake`",
            None => "install it, and add its prefix to CMAKE_PREFIX_PATH or set `root` to that",
        };
        return Error::new(
            format!("CMake found neither {package}Config.cmake nor {}-config.cmake", package.to_lowercase()),
            help,
        );
    }
    Error::new(format!("{first} {body}"), "add the prefix of what is missing to CMAKE_PREFIX_PATH")
}

fn slashed(path: &Utf8Path) -> String {
    if cfg!(windows) { path.as_str().replace('\\', "/") } else { path.to_string() }
}

fn is_under(directory: &Utf8Path, root: &Utf8Path) -> bool {
    let [directory, root] = [directory, root].map(|path| path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned()));
    directory.starts_with(root)
}
