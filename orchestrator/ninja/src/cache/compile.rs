//! One compile: its cache key, the command that runs on a miss, and what is stored.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use opforge_base::{Disk, Hasher, RealDisk};
use opforge_engine::observe::{self, Observation, ObservedInput, Seen};
use opforge_engine::{CacheRequest, CachedResult, Exit, Scope};
use opforge_toolchains::command_line::Shell;
use opforge_toolchains::depfile::escape;

use super::CompileCache;
use super::checkout::InMacros;
use super::headers::uses_own_path;
use super::placeholders::{Relocation, is_equivalent, relocate};
use crate::command::{Recipe, entries, kind_of};
use crate::depfile::Depfile;
use crate::error::show;
use crate::flag::Flag;
use crate::manifest::{CONSOLE, EdgeId, Word};
use crate::paths::{HOST, tidied, to_bytes, to_path};
use crate::scan::Scan;
use crate::scan::staleness::search::{expand, given_places, places, text_of};
use crate::scan::staleness::unreported;

/// Raise it with any change to the key, or to what is stored.
const FORMAT: &str = "drop-in 4";
const HOST_OPTIONS: &str = "-fsycl-host-compiler-options=";
/// The debug flags whose output is known to have its paths in plain strings.
const PLAIN_DEBUG_FLAGS: &str = "-g -g0 -g1 -g2 -g3 -ggdb -ggdb1 -ggdb2 -ggdb3 -gdwarf-5 -gline-tables-only";
/// By how they start: with these, prefix maps would overrule the user's own, or the paths would stay in bitcode.
const UNMAPPABLE: [&str; 6] =
    ["-ffile-prefix-map", "-fmacro-prefix-map", "-fdebug-prefix-map", "-fdebug-compilation", "-ffile-compil", "-flto"];

type Ending = io::Result<(ExitStatus, Exit)>;

pub(crate) struct Compile {
    cache: Arc<CompileCache>,
    request: CacheRequest,
    command: String,
    /// As the command has them.
    written: Vec<String>,
    /// With response files read, and a SYCL host compiler's options as further words.
    words: Vec<String>,
    response_files: Vec<PathBuf>,
    include_directories: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
    depfile: String,
    has_debug_info: bool,
    has_device_code: bool,
    is_msvc: bool,
    start: i64,
}

/// What is added to the command on a miss.
#[derive(Default)]
struct Additions {
    prefix_maps: Vec<String>,
    has_placeholders: bool,
    /// `__FILE__` must be the real path, so the result counts only if it is equivalent to the plain command's.
    needs_comparison: bool,
}

impl Compile {
    /// `None` unless the edge is one plain command of a compiler that writes a depfile.
    pub(crate) fn of(cache: &Arc<CompileCache>, scan: &mut Scan, edge: EdgeId) -> Option<Self> {
        let compile = Self::read(cache, scan, edge);
        if let (Err(reason), true) = (&compile, scan.graph.manifest[edge].is(Flag::Deps)) {
            tracing::debug!("{} is not cached: {reason}", scan.graph.name(scan.graph.outputs(edge)[0]));
        }
        compile.ok()
    }

    fn read(cache: &Arc<CompileCache>, scan: &mut Scan, edge: EdgeId) -> Result<Self, &'static str> {
        let (graph, own, start) = (&scan.graph, scan.graph.manifest[edge], RealDisk.now());
        let [command, deps, depfile] =
            [Word::COMMAND, Word::DEPS, Word::DEPFILE].map(|name| graph.manifest.binding(edge, name));
        if deps != b"gcc" || depfile.is_empty() || own.is(Flag::Generator) || own.pool == CONSOLE {
            return Err("it is not an ordinary edge with `deps = gcc`");
        }
        if !graph.input_groups(edge)[1].is_empty() || own.dyndep().is_some() && graph.outputs(edge).len() > 1 {
            return Err("it makes or imports a module");
        }
        let (Ok(command), Ok(depfile)) = (String::from_utf8(command), String::from_utf8(depfile)) else {
            return Err("its command is not UTF-8");
        };
        let written = Shell::HOST.simple_command(&command).ok_or("its command needs a shell")?;
        let mut response_files = Vec::new();
        let words = arguments(&written, |path| response_files.push(cache.directory.join(to_path(&tidied(path)))));

        let recipe = Recipe::of_arguments(&words, own.is(Flag::Msvc));
        let programs = || entries(graph.manifest.word(own.programs)).chain(entries(&recipe.programs));
        // Fortran's compilers write module files that nobody declares.
        let is_fortran = |name: &[u8]| ["fortran", "flang", "ifx"].iter().any(|part| show(name).contains(part));
        let is_compiler = programs().any(|name| !name.starts_with(b"@") && kind_of(name) != 0 && !is_fortran(name));
        if !is_compiler || !words.iter().any(|word| word == "-c" || word == "-dc") {
            return Err("it is not a compile by a known compiler");
        }
        let portable: Vec<Vec<u8>> = words.iter().map(|word| cache.checkout.portable_argument(word)).collect();
        let significant = without_unused_modules(portable.iter().map(|word| show(word).into_owned()).collect());
        let cacheable = cache.policy.of_arguments(&significant).ok_or("of one of its flags")?;

        let tools = [scan.programs.hash_named(&mut scan.logs.database, programs()), scan.programs.variables(&own)];
        let mut key = Hasher::default();
        key.field(FORMAT).list(&portable).list(tools.map(u64::to_le_bytes)).list(cacheable.salt.map(|salt| salt.0));
        key.field([u8::from(observe::obstacle().is_none())]);
        let absolute = |path: &[u8]| cache.directory.join(to_path(path));
        let inputs = graph.input_groups(edge)[0].iter().map(|&node| absolute(graph.path(node)));
        let outputs = graph.outputs(edge).iter().map(|&node| graph.path(node));
        key.list(outputs.clone().map(|path| cache.checkout.portable_path(path)));
        let request = CacheRequest {
            key: key.finish(),
            roots: cache.checkout.roots.iter().map(|root| root.path.clone().into()).collect(),
            inputs: inputs.filter(|input| !response_files.contains(input)).collect(),
        };
        Ok(Self {
            cache: cache.clone(),
            include_directories: places(&recipe.search, &given_places()).iter().map(|it| absolute(&it.1)).collect(),
            outputs: outputs.map(absolute).collect(),
            has_debug_info: cacheable.has_debug_info,
            has_device_code: own.is(Flag::Device) || recipe.flags & Flag::Device as u32 != 0,
            is_msvc: own.is(Flag::Msvc),
            request,
            response_files,
            command,
            written,
            words,
            depfile,
            start,
        })
    }

    /// Leaves the outputs and the depfile as the command would. `execute` runs a shell line.
    pub(crate) fn run(&self, execute: impl Fn(&[u8]) -> Ending) -> Ending {
        if let Some(exit) = self.cache.client.restore(&self.request, |result| self.restore(result)) {
            return Ok((ExitStatus::default(), exit));
        }
        let additions = self.additions();
        // After an edit, the time is better spent on this checkout.
        let would_help =
            additions.as_ref().is_some_and(|additions| additions.needs_comparison) && !self.outputs[0].exists();
        let is_compiled_twice = self.cache.grants_second_compile(would_help);
        let mut portable = None;
        if let Some(additions) = additions.filter(|additions| is_compiled_twice || !additions.needs_comparison) {
            let (status, exit) = execute(&self.line(&additions))?;
            let is_refused = !additions.prefix_maps.is_empty() && show(&exit.output).contains("-prefix-map");
            if additions.needs_comparison {
                portable = std::fs::read(&self.outputs[0]).ok().filter(|_| status.success());
            } else if !is_refused && (!status.success() || self.store(&additions, Scope::Anywhere, &exit, None)?) {
                return Ok((status, exit));
            } else {
                tracing::debug!("{}: prefix maps do not work here, so it is compiled again", self.outputs[0].display());
            }
        }
        let (status, exit) = execute(&self.line(&Additions::default()))?;
        if status.success() {
            let real = || std::fs::read(&self.outputs[0]).unwrap_or_default();
            let portable = portable.filter(|portable| is_equivalent(&real(), portable, &self.cache.checkout.roots));
            let scope = if portable.is_some() { Scope::Anywhere } else { Scope::Directory };
            self.store(&Additions::default(), scope, &exit, portable)?;
        }
        Ok((status, exit))
    }

    fn restore(&self, CachedResult { mut outputs, messages }: CachedResult) -> Option<Exit> {
        let checkout = &self.cache.checkout;
        let [others, headers] = [checkout.local(&outputs.pop()?), checkout.local(&outputs.pop()?)];
        relocate(outputs.first_mut()?, &checkout.roots);
        for (index, path) in self.outputs.iter().enumerate() {
            RealDisk.write(path, outputs.get(index)?).ok()?;
        }
        self.write_depfile(entries(&headers)).ok()?;
        let input = |path| ObservedInput {
            path: to_path(path).into_owned(),
            was_read: true,
            is_spelled_absolute: false,
            seen: Seen::Unchecked,
        };
        let observation = Observation { inputs: entries(&others).map(input).collect(), ..Observation::default() };
        Some(Exit { output: checkout.local(&messages), observation: Some(observation), ..Exit::default() })
    }

    /// What makes the result the same in every checkout. `None` if nothing does.
    fn additions(&self) -> Option<Additions> {
        let checkout = &self.cache.checkout;
        let has = |test: &dyn Fn(&str) -> bool| self.words.iter().any(|word| test(word));
        let has_paths = has(&|word| checkout.is_named_in(word.as_bytes()));
        if !has_paths && !self.has_debug_info {
            return Some(Additions::default());
        }
        let decline = |reason: &str| {
            tracing::debug!("{} is cached for this checkout alone: {reason}", self.outputs[0].display());
            None
        };
        let is_object = self.outputs[0].extension().is_some_and(|extension| extension == "o" || extension == "obj");
        let is_unmappable = has(&|word| word == "--" || UNMAPPABLE.iter().any(|start| word.starts_with(start)));
        if cfg!(windows) || self.is_msvc || !is_object || is_unmappable {
            return decline("its compiler or flags take no prefix map");
        }
        if has(&|word| checkout.is_named_in(&checkout.portable_argument(word))) {
            return decline("a define or a flag has the checkout's path");
        }
        if self.include_directories.iter().any(|directory| checkout.reaches_by_link(directory)) {
            return decline("an include directory is a link that leaves the checkout");
        }
        let is_unusual = |word: &str| word.starts_with("-g") && !PLAIN_DEBUG_FLAGS.split(' ').any(|it| it == word);
        let is_elf = self.outputs[0].extension().is_some_and(|extension| extension == "o") && !self.has_device_code;
        if self.has_debug_info && (!is_elf || has(&is_unusual)) {
            return decline("its debug information cannot be moved");
        }
        let needs_comparison = has_paths && self.needs_real_paths();
        if needs_comparison && (self.has_debug_info || !is_elf) {
            return decline("it has `__FILE__` for more than a message");
        }
        let in_macros = match (has_paths, needs_comparison) {
            (false, _) => InMacros::Unchanged,
            (true, false) => InMacros::Relative,
            (true, true) => InMacros::Placeholders,
        };
        let prefix_maps = checkout.prefix_maps(in_macros, self.has_debug_info)?;
        if self.has_device_code && !prefix_maps.iter().all(|flag| needs_no_quotes(flag)) {
            return decline("the checkout's path cannot be passed to a host compiler");
        }
        Some(Additions { prefix_maps, has_placeholders: self.has_debug_info, needs_comparison })
    }

    fn needs_real_paths(&self) -> bool {
        let CompileCache { checkout, headers, directory, .. } = &*self.cache;
        let forced = self.words.windows(2).filter(|pair| pair[0] == "-include").map(|pair| directory.join(&pair[1]));
        let files: Vec<PathBuf> = self.request.inputs.iter().cloned().chain(forced).collect();
        let source = self.request.inputs.first().map(|source| text_of(to_bytes(source))).unwrap_or_default();
        memchr::memmem::find(&source, b"__FILE__").is_some()
            || self.words.iter().any(|word| uses_own_path(word.as_bytes()))
            || headers.closure(&files, &self.include_directories).path_users.iter().any(|it| checkout.contains(it))
    }

    /// With a SYCL host compiler of another make, icpx lists the headers of the device's pass alone.
    fn host_depfile(&self) -> Option<String> {
        let has_host = self.words.iter().any(|word| word.starts_with("-fsycl-host-compiler="));
        let is_told = self.words.iter().filter(|word| word.starts_with("-MF")).count() > 1;
        (has_host && !is_told && !self.is_msvc && needs_no_quotes(&self.depfile))
            .then(|| format!("{}.host", self.depfile))
    }

    fn line(&self, additions: &Additions) -> Vec<u8> {
        let mut added = additions.prefix_maps.clone();
        let is_nvcc = |word: &String| Path::new(word).file_stem().is_some_and(|name| name == "nvcc");
        if self.written.iter().any(is_nvcc) {
            added = added.iter().map(|flag| format!("-Xcompiler={flag}")).collect();
        } else if let Some(depfile) = self.host_depfile() {
            // The last such option counts.
            let all = expand(&self.written, |_, _| {});
            let given = all.iter().rev().find_map(|word| word.strip_prefix(HOST_OPTIONS)).unwrap_or_default();
            let options = format!("{given} {} -MD -MF {depfile} -MT host", added.join(" "));
            added.push(format!("{HOST_OPTIONS}{}", options.trim_start()));
        }
        let mut line = Vec::new();
        if additions.has_placeholders {
            // Compilers take their directory's name from it, and a map must match that spelling.
            line.extend(b"PWD=");
            HOST.quote(self.cache.checkout.build_directory().as_bytes(), &mut line);
            line.push(b' ');
        }
        line.extend(self.command.bytes());
        for word in added {
            line.push(b' ');
            HOST.quote(word.as_bytes(), &mut line);
        }
        line
    }

    /// Finishes what a compile has left, and stores it, or the `portable` object in its place. Returns false if its
    /// placeholders cannot be replaced.
    fn store(
        &self,
        additions: &Additions,
        mut scope: Scope,
        exit: &Exit,
        portable: Option<Vec<u8>>,
    ) -> io::Result<bool> {
        let CompileCache { client, policy, directory, checkout, headers: index, .. } = &*self.cache;
        let (headers, is_complete) = self.headers()?;
        let Ok(mut outputs) = self.outputs.iter().map(std::fs::read).collect::<io::Result<Vec<_>>>() else {
            return Ok(true);
        };
        if let Some(portable) = portable {
            outputs[0] = portable;
        }
        if additions.has_placeholders {
            let mut object = outputs[0].clone();
            match relocate(&mut object, &checkout.roots) {
                Relocation::Impossible => return Ok(false),
                Relocation::OnlyRightHere => scope = Scope::Directory,
                Relocation::Done => {}
            }
            RealDisk.write(&self.outputs[0], &object)?;
        }

        let read: Vec<PathBuf> = headers.iter().map(|path| directory.join(to_path(path))).collect();
        let closure = index.closure(&read, &self.include_directories);
        let declared = self.request.inputs.iter().chain(&self.response_files).map(to_bytes);
        let reported = headers.iter().map(Vec::as_slice).chain(declared);
        let others = exit.observation.as_ref().map(|seen| unreported(seen, directory, reported)).unwrap_or_default();
        outputs.push(headers.iter().map(|path| checkout.portable_path(path)).collect::<Vec<_>>().join(&0));
        let other_paths = others.iter().map(|input| checkout.portable_path(to_bytes(&input.path)));
        outputs.push(other_paths.collect::<Vec<_>>().join(&0));
        let result = CachedResult { outputs, messages: checkout.portable_messages(&exit.output) };
        let names_checkout = result.outputs.iter().chain([&result.messages]).any(|bytes| checkout.is_named_in(bytes));
        // Another checkout would be led to this one's headers too.
        let from_variables = given_places().into_iter().map(|(_, path)| to_path(&path).into_owned());
        if names_checkout || closure.absolute.iter().cloned().chain(from_variables).any(|it| checkout.contains(&it)) {
            scope = Scope::Directory;
        }
        if others.iter().any(|input| self.leads_to_this_checkout(input)) {
            scope = Scope::Directory;
        }
        // A response file may have been saved while the compiler ran.
        let has_raced = others.iter().any(|input| !input.seen.holds(&RealDisk, &input.path));
        if !is_complete || has_raced || arguments(&self.written, |_| {}) != self.words {
            scope = Scope::Nowhere;
        }
        let scope = read.iter().map(|path| policy.of_file(directory, path)).fold(scope, Scope::min);
        tracing::debug!("{} is stored with the scope {scope:?}", self.outputs[0].display());
        let places: Vec<PathBuf> = closure.places.iter().cloned().chain(others.into_iter().map(|it| it.path)).collect();
        client.keep(&self.request, self.start, scope, [&read, &places], result);
        Ok(true)
    }

    /// Whether a tool came to the file by an absolute path that it did not get from the command.
    fn leads_to_this_checkout(&self, input: &ObservedInput) -> bool {
        let is_named = || self.words.iter().any(|word| word.contains(&*input.path.to_string_lossy()));
        input.is_spelled_absolute
            && input.seen != Seen::Absent
            && self.cache.checkout.contains(&input.path)
            && !is_named()
    }

    /// The files that were read, and whether those are all. A host compiler's are added to the depfile.
    fn headers(&self) -> io::Result<(Vec<Vec<u8>>, bool)> {
        let listed = |depfile: &str| Depfile::parse(&std::fs::read(depfile).ok()?).ok().map(|it| it.inputs);
        let mut headers = listed(&self.depfile).unwrap_or_default();
        let mut is_complete = !headers.is_empty();
        if let Some(depfile) = self.host_depfile() {
            let of_host = listed(&depfile);
            is_complete &= of_host.is_some();
            // The driver's integration header and footer are gone by now.
            headers.extend(of_host.into_iter().flatten().filter(|path| to_path(path).exists()));
            headers.sort_unstable();
            headers.dedup();
            RealDisk.remove(depfile.as_ref())?;
            self.write_depfile(headers.iter().map(Vec::as_slice))?;
        } else if self.words.iter().any(|word| word.starts_with("-fsycl-host-compiler=")) {
            is_complete = false;
        }
        Ok((headers, is_complete))
    }

    fn write_depfile<'a>(&self, headers: impl Iterator<Item = &'a [u8]>) -> io::Result<()> {
        let output = self.outputs[0].strip_prefix(&self.cache.directory).unwrap_or(&self.outputs[0]);
        let mut text = [&escape(to_bytes(output))[..], b":"].concat();
        for header in headers {
            text.extend(b" \\\n ".iter().chain(&escape(header)));
        }
        text.push(b'\n');
        std::fs::write(&self.depfile, text)
    }
}

/// All that the compilers are told. `on_file` gets the path of each response file.
fn arguments(written: &[String], mut on_file: impl FnMut(&[u8])) -> Vec<String> {
    let mut words = Vec::new();
    for word in expand(written, |path, _| on_file(path)) {
        match word.strip_prefix(HOST_OPTIONS) {
            Some(options) => {
                let inner = expand(&Shell::HOST.arguments(options), |path, _| on_file(path));
                words.push(format!("{HOST_OPTIONS}{}", inner.len()));
                words.extend(inner);
            }
            None => words.push(word),
        }
    }
    words
}

/// CMake turns modules on for each C++20 source that gcc compiles, with a mapper that lists those which it uses.
fn without_unused_modules(mut words: Vec<String>) -> Vec<String> {
    let mapper = words.iter().find_map(|word| word.strip_prefix("-fmodule-mapper="));
    let text = mapper.and_then(|file| std::fs::read_to_string(file).ok());
    if text.is_some_and(|text| text.lines().all(|line| line.is_empty() || line.starts_with("$root "))) {
        words.retain(|word| word != "-fmodules-ts" && word != "-fmodules" && !word.starts_with("-fmodule-mapper="));
    }
    words
}

/// nvcc and icpx each split a host compiler's options in a way of their own.
fn needs_no_quotes(word: &str) -> bool {
    word.chars().all(|character| character.is_alphanumeric() || "/._-+=@".contains(character))
}
