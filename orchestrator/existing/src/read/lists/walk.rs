//! Goes through a CMake file as Windows and Linux would, as far as that can be told without running it.

use crate::cmake::{Command, UNKNOWN, Variables, holds};

/// By how they start: commands of which any word may name a variable that they set.
const ASSIGNING: [&str; 9] = ["foreach", "string", "get_", "file", "math", "cmake_", "unset", "function", "macro"];

/// Everything comes in pairs: for Windows, and then for Linux.
#[derive(Clone)]
pub(super) struct Walk {
    platforms: [Variables; 2],
    /// For each `if` around the command: whether this branch runs, and whether an earlier one did.
    blocks: Vec<[(Option<bool>, Option<bool>); 2]>,
}

/// A command on one platform.
pub(super) struct Seen {
    pub words: Vec<String>,
    /// `None` if that cannot be told.
    pub runs: Option<bool>,
}

impl Walk {
    pub(super) fn new(mut cache: Variables) -> Self {
        cache.is_partial = true;
        let platforms = [true, false].map(|is_windows| {
            let mut variables = cache.clone();
            let flags = [("WIN32", is_windows), ("MSVC", is_windows), ("UNIX", !is_windows), ("LINUX", !is_windows)];
            for (name, value) in flags.into_iter().chain(["APPLE", "MINGW", "CYGWIN", "ANDROID"].map(|it| (it, false)))
            {
                variables.set(name, if value { "1" } else { "0" });
            }
            variables.set("CMAKE_SYSTEM_NAME", if is_windows { "Windows" } else { "Linux" });
            variables.set("CMAKE_CXX_COMPILER_ID", if is_windows { "MSVC" } else { "GNU" });
            variables.set("CMAKE_C_COMPILER_ID", if is_windows { "MSVC" } else { "GNU" });
            variables
        });
        Self { platforms, blocks: Vec::new() }
    }

    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.platforms.iter_mut().for_each(|variables| variables.set(name, value));
    }

    pub(super) fn step(&mut self, command: &Command) -> [Seen; 2] {
        match command.name.as_str() {
            "if" => self.blocks.push([(Some(false), Some(false)); 2]),
            "endif" => _ = self.blocks.pop(),
            _ => {}
        }
        [0, 1].map(|platform| {
            let variables = &mut self.platforms[platform];
            if let ("if" | "elseif" | "else", Some(block)) = (command.name.as_str(), self.blocks.last_mut()) {
                let (runs, earlier) = &mut block[platform];
                let neither = all([earlier.map(|it| !it), runs.map(|it| !it)]);
                let own = if command.name == "else" { Some(true) } else { holds(&command.arguments, variables) };
                (*runs, *earlier) = (all([neither, own]), neither.map(|it| !it));
            }
            let runs = all(self.blocks.iter().map(|block| block[platform].0));
            let seen = Seen { words: variables.words(&command.arguments), runs };
            assign(variables, &command.name, &seen);
            seen
        })
    }
}

fn assign(variables: &mut Variables, command: &str, Seen { words, runs }: &Seen) {
    match (command, &words[..]) {
        _ if *runs == Some(false) => {}
        ("project", [name, ..]) => variables.set("PROJECT_NAME", name),
        ("set", [_, values @ ..]) if values.iter().any(|word| word == "CACHE" || word == "PARENT_SCOPE") => {}
        // A pattern is a guess already.
        ("set", [name, values @ ..]) if runs.is_some() || values.iter().any(|it| it.contains(UNKNOWN)) => {
            variables.set(name, values.join(";"))
        }
        ("list", [verb, name, values @ ..]) if verb == "APPEND" && runs.is_some() => {
            variables.set(name, format!("{};{}", variables.get(name).unwrap_or(&UNKNOWN.to_string()), values.join(";")))
        }
        ("set", [name, ..]) | ("list", [_, name, ..]) => variables.unset(name),
        _ if ASSIGNING.iter().any(|start| command.starts_with(start)) => {
            words.iter().for_each(|it| variables.unset(it))
        }
        _ => {}
    }
}

fn all(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let answers: Vec<Option<bool>> = answers.into_iter().collect();
    if answers.contains(&Some(false)) { Some(false) } else { (!answers.contains(&None)).then_some(true) }
}
