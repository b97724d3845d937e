//! What a project that was configured for Linux is on Windows.
//!
//! CMake itself answers that. The result has the targets, sources, defines, configured headers and links of Windows,
//! and each compile that Linux has too keeps its object from there.

mod configure;

use std::io;

use opforge_toolchains::{Language, Macro, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mirror::Mirror;
use crate::project::{Compile, CrossConfiguration, OnTarget, Project};
use crate::read;

/// Makes a CMake project that of `target`. If CMake fails, it stays as it is and notes why.
pub(crate) fn cross(project: &mut Project, target: Target) {
    match configured(project, target) {
        Ok((windows, mirror)) => join(project, windows, mirror),
        Err(error) => {
            project.cross_configuration = CrossConfiguration::Failed(error.to_string());
            read::lists::mark_platform_dependent_targets(project);
            for compile in &mut project.compiles {
                let mut preprocessing = compile.preprocessing.clone();
                preprocessing.macros.extend(["WIN32", "_WINDOWS"].map(|name| Macro::Define(name.to_owned())));
                compile.on_target = Some(OnTarget { source: compile.source.clone(), preprocessing });
            }
        }
    }
}

/// The project as CMake configures it for `target`, with all its paths in the mirror.
pub(crate) fn configured(project: &Project, target: Target) -> io::Result<(Project, Mirror)> {
    let lists = project.configured_from.iter().filter(|path| path.ends_with("CMakeLists.txt"));
    let used: Vec<_> = project.compiles.iter().map(|compile| &compile.source).chain(lists).collect();
    let mirror = Mirror::new(&project.root, &project.directory, &used)?;
    configure::run(project, target, &mirror)?;
    let windows = read::project(mirror.inside(&project.directory).as_ref(), "release");
    Ok((windows.map_err(|failure| io::Error::other(mirror.without_tree(&failure.0.message)))?, mirror))
}

fn join(project: &mut Project, mut windows: Project, mirror: Mirror) {
    let mut by_target = FxHashMap::default();
    for target in &project.targets {
        for &index in &target.compiles {
            by_target.insert((target.name.as_str(), &project.compiles[index].source), index);
        }
    }
    let mut twins = vec![None; windows.compiles.len()];
    for target in &mut windows.targets {
        for &index in &target.compiles {
            let source = mirror.original(&windows.compiles[index].source);
            twins[index] = twins[index].or(by_target.get(&(target.name.as_str(), &source)).copied());
        }
        let on_linux = project.targets.iter().find(|it| it.name == target.name && it.kind == target.kind);
        target.file = on_linux.map_or_else(|| mirror.original(&target.file), |it| it.file.clone());
        for library in target.outside.iter_mut().filter(|library| library.file.is_none()) {
            let mut on_linux = project.targets.iter().flat_map(|target| &target.outside);
            library.file = on_linux.find(|other| other.name == library.name).and_then(|other| other.file.clone());
        }
        target.place.file = mirror.without_tree(&target.place.file);
    }

    let compiles = windows.compiles.into_iter().zip(&twins).map(|(compile, twin)| {
        let on_target = Some(on_target(&compile, &mirror));
        match twin {
            Some(twin) => Compile { on_target, ..project.compiles[*twin].clone() },
            None => {
                let source = mirror.original(&compile.source);
                Compile { on_target, source, object: None, inputs: Vec::new(), ..compile }
            }
        }
    });
    let compiles = compiles.collect();
    let kept: FxHashSet<usize> = twins.into_iter().flatten().collect();
    let on_linux = std::mem::replace(&mut project.compiles, compiles).into_iter().enumerate();
    project.only_on_linux = on_linux.filter(|(index, _)| !kept.contains(index)).map(|(_, compile)| compile).collect();
    project.targets = windows.targets;
    project.generated.extend(windows.generated.iter().map(|file| mirror.original(file)));
    project.installed = windows.installed.into_iter().map(|(file, to)| (mirror.original(&file), to)).collect();
    project.cross_configuration = CrossConfiguration::Configured(mirror);
}

/// What only a build makes is taken from the build for Linux.
fn on_target(compile: &Compile, mirror: &Mirror) -> OnTarget {
    let mut preprocessing = compile.preprocessing.clone();
    let originals = compile.preprocessing.include.iter().map(|directory| mirror.original(directory));
    preprocessing.include.extend(originals.filter(|directory| !compile.preprocessing.include.contains(directory)));
    preprocessing.macros.splice(..0, predefined(compile));
    let source = if compile.source.exists() { compile.source.clone() } else { mirror.original(&compile.source) };
    OnTarget { source, preprocessing }
}

/// What a scan would have to doubt, and the compiler and its flags decide.
fn predefined(compile: &Compile) -> Vec<Macro> {
    let flags: Vec<&str> = compile.words().map(|word| word.trim_start_matches(['-', '/'])).collect();
    let has = |start: &str| flags.iter().any(|flag| flag.starts_with(start));
    let (is_cl, is_gcc) = (compile.compiler.ends_with("/cl"), compile.compiler.ends_with("mingw32-gcc"));
    let is_cxx = compile.language != Some(Language::C);
    let rows = [
        (has("MD"), "_DLL"),
        (is_cxx && is_cl && has("EH") && !has("EHs-"), "_CPPUNWIND __cpp_exceptions=199711"),
        (is_cxx && is_cl && !has("GR-"), "_CPPRTTI __cpp_rtti=199711"),
        (is_cxx && is_gcc && !has("fno-exceptions"), "__EXCEPTIONS __cpp_exceptions=199711"),
        (is_cxx && is_gcc && !has("fno-rtti"), "__GXX_RTTI __cpp_rtti=199711"),
        (is_cl, if has("Zc:preprocessor") { "_MSVC_TRADITIONAL=0" } else { "_MSVC_TRADITIONAL=1" }),
    ];
    let defines = rows.into_iter().filter(|(holds, _)| *holds).flat_map(|(_, defines)| defines.split(' '));
    let not_clang = (is_cl || is_gcc).then(|| Macro::Undefine("__clang__".to_owned()));
    defines.map(|define| Macro::Define(define.to_owned())).chain(not_clang).collect()
}
