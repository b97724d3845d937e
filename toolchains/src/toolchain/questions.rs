//! Quick commands that stand for a real one: whatever in the environment would change what that does changes what
//! they print or run. None has a launcher.

use camino::Utf8Path;
use opforge_base::Abi;

use crate::intent::{Compile, Invocation, Language, Options, host_language};
use crate::programs::null_device;
use crate::tool::{Family, words};
use crate::{Toolchain, wrappers};

/// Stands in a question for its output, which whoever asks must put in a temporary directory.
pub const PROBE_OUTPUT: &str = "opforge-probe.o";
/// Options of a gcc-style driver that choose its linker.
const LINKER_CHOICES: [&str; 6] = ["-fuse-ld=", "--ld-path=", "-B", "--target=", "--gcc-toolchain=", "--sysroot="];

impl Toolchain {
    /// For compiles with these options: the driver's plan for one, and a real compile of nothing, which finds the
    /// assembler and loads the compiler's libraries.
    pub fn compile_questions(&self, language: Language, options: &Options) -> Vec<Invocation> {
        if language == Language::Resource {
            return Vec::new();
        }
        // Without these, most targets ask the same.
        let options = Options { defines: Vec::new(), include: Vec::new(), ..options.clone() };
        let blank = Compile { language, source: null_device().into(), object: PROBE_OUTPUT.into(), options: &options };
        let mut questions: Vec<Invocation> =
            self.compile(blank).ok().and_then(|it| self.plan_question(language, &it, &[])).into_iter().collect();
        let host = host_language(language);
        if let Some(compiler) = self.compiler(host).ok().filter(|compiler| !compiler.family.is_msvc_style()) {
            let kind = if host == Language::C { "c" } else { "c++" };
            let trial = compiler.tool.invoke(words!["-c", "-x", kind, null_device(), "-o", PROBE_OUTPUT], &[]);
            questions.push(question(&trial, trial.argv[trial.tool_words.end..].to_vec()));
        }
        questions
    }

    /// The driver's plan for `real`, a compile or device link, with the null device in place of its `files`.
    pub fn plan_question(&self, language: Language, real: &Invocation, files: &[String]) -> Option<Invocation> {
        let compiler = self.compiler(language).ok()?;
        if compiler.family == Family::Cl || real.tools.first() != Some(&compiler.tool.program) {
            return None;
        }
        let mut arguments = words![if language == Language::Cuda { "--dryrun" } else { "-###" }];
        let mut rest = real.unfolded_argv()[real.tool_words.end..].iter();
        while let Some(argument) = rest.next() {
            match argument.as_str() {
                "-MD" | "-MMD" | "-MP" | "--objdir-as-tempdir" => {}
                "-MF" => _ = rest.next(),
                _ if !files.contains(argument) => arguments.push(argument.clone()),
                _ if arguments.last().is_some_and(|last| last == "-o") => arguments.push(PROBE_OUTPUT.to_owned()),
                _ if arguments.last().is_some_and(|last| last == null_device()) => {}
                _ => arguments.push(null_device().to_owned()),
            }
        }
        Some(question(real, arguments))
    }

    /// For any other command. A gcc-style driver starts its linker, or its assembler, for the version alone.
    pub fn tool_question(&self, real: &Invocation) -> Option<Invocation> {
        let program = real.argv.get(real.tool_words.start).filter(|_| self.target.abi != Abi::Msvc)?;
        let arguments = &real.unfolded_argv()[real.tool_words.end..];
        let has = |option: &str| arguments.iter().any(|argument| argument == option);
        let name = Utf8Path::new(program).file_stem().unwrap_or_default();
        if !has("-o") || name.ends_with("windres") {
            return wrappers::is_script(program.as_ref()).then(|| question(real, words!["--version"]));
        }
        let mut own = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let is_value = index > 0 && arguments[index - 1] == "-B";
            if is_value || argument == "-shared" || LINKER_CHOICES.iter().any(|start| argument.starts_with(start)) {
                own.push(argument.clone());
            }
        }
        own.extend(match has("-c") {
            true => words!["-Wa,--version", "-c", "-x", "assembler", null_device()],
            false => words!["-Wl,--version"],
        });
        own.extend(words!["-o", PROBE_OUTPUT]);
        Some(question(real, own))
    }
}

fn question(real: &Invocation, arguments: Vec<String>) -> Invocation {
    Invocation {
        argv: real.argv[real.tool_words.clone()].iter().cloned().chain(arguments).collect(),
        tools: real.tools.clone(),
        environment: real.environment.clone(),
        ..Invocation::default()
    }
}
