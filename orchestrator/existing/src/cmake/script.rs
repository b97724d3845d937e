//! Follows a script for `cmake -P`, to learn which commands it would run. None is run.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use regex_lite::Regex;
use rustc_hash::FxHashMap;

use super::condition::holds;
use super::syntax::Command;
use super::values::{UNKNOWN, Variables};

const MOST_COMMANDS: usize = 200_000;
const DEEPEST: usize = 64;

/// Commands that set no variable.
const INERT: [&str; 5] = ["cmake_minimum_required", "cmake_policy", "message", "configure_file", "endif"];
const PROCESS_KEYWORDS: &str = "COMMAND WORKING_DIRECTORY TIMEOUT RESULT_VARIABLE RESULTS_VARIABLE OUTPUT_VARIABLE \
    ERROR_VARIABLE INPUT_FILE OUTPUT_FILE ERROR_FILE OUTPUT_QUIET ERROR_QUIET COMMAND_ECHO ENCODING COMMAND_ERROR_IS_FATAL \
    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_STRIP_TRAILING_WHITESPACE ECHO_OUTPUT_VARIABLE ECHO_ERROR_VARIABLE";

/// Each command with its directory. A word holds [`UNKNOWN`] where the script does something that is not followed.
pub(crate) fn run_script(
    path: &Utf8Path,
    directory: &Utf8Path,
    variables: Variables,
) -> Vec<(Utf8PathBuf, Vec<String>)> {
    let mut script = Script {
        directory,
        variables,
        routines: FxHashMap::default(),
        processes: Vec::new(),
        for_caller: Vec::new(),
        fuel: MOST_COMMANDS,
    };
    script.variables.set("CMAKE_COMMAND", "cmake");
    script.variables.set(if cfg!(windows) { "WIN32" } else { "UNIX" }, "1");
    script.include(path, 0);
    script.processes
}

struct Script<'a> {
    directory: &'a Utf8Path,
    variables: Variables,
    routines: FxHashMap<String, Rc<Routine>>,
    processes: Vec<(Utf8PathBuf, Vec<String>)>,
    /// What the running function has set with `PARENT_SCOPE`.
    for_caller: Vec<(String, String)>,
    fuel: usize,
}

struct Routine {
    is_function: bool,
    parameters: Vec<String>,
    body: Vec<Command>,
}

/// Why a block was left early.
enum Jump {
    Break,
    Continue,
    Return,
}

impl Script<'_> {
    fn include(&mut self, path: &Utf8Path, depth: usize) {
        let path = self.directory.join(path);
        self.variables.set("CMAKE_CURRENT_LIST_DIR", path.parent().unwrap_or(&path).as_str());
        let _ = self.block(&super::read(&path), depth);
    }

    fn block(&mut self, mut commands: &[Command], depth: usize) -> Result<(), Jump> {
        while let Some(command) = commands.first() {
            self.fuel = self.fuel.checked_sub(1).filter(|_| depth < DEEPEST).ok_or(Jump::Return)?;
            let words = self.variables.words(&command.arguments);
            let (block, rest) = commands.split_at(block_length(commands));
            commands = rest;
            let body = block.get(1..block.len() - 1).unwrap_or_default();
            match (command.name.as_str(), &words[..]) {
                ("if", _) => self.choose(block, depth + 1)?,
                ("foreach", [name, items @ ..]) => self.repeat(name, items, body, depth + 1)?,
                (kind @ ("macro" | "function"), [name, parameters @ ..]) => {
                    let (parameters, body) = (parameters.to_vec(), body.to_vec());
                    let routine = Routine { is_function: kind == "function", parameters, body };
                    self.routines.insert(name.to_ascii_lowercase(), routine.into());
                }
                ("while", _) => self.skip(body),
                ("break", _) => return Err(Jump::Break),
                ("continue", _) => return Err(Jump::Continue),
                ("return", _) => return Err(Jump::Return),
                ("include", [path, ..]) => self.include(path.as_ref(), depth + 1),
                ("execute_process", _) => self.process(&words),
                (name, _) => match self.routines.get(name).cloned() {
                    Some(routine) => self.call(&routine, &words, depth + 1)?,
                    None => self.assign(name, &words),
                },
            }
        }
        Ok(())
    }

    fn choose(&mut self, block: &[Command], depth: usize) -> Result<(), Jump> {
        let (mut head, mut next) = (0, 1);
        while next < block.len() {
            if !["elseif", "else", "endif"].contains(&block[next].name.as_str()) {
                next += block_length(&block[next..]);
                continue;
            }
            let Command { name, arguments, .. } = &block[head];
            match if name == "else" { Some(true) } else { holds(arguments, &self.variables) } {
                Some(true) => return self.block(&block[head + 1..next], depth),
                Some(false) => (head, next) = (next, next + 1),
                None => {
                    self.skip(&block[head..]);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Code that may or may not run leaves doubt in what it would change.
    fn skip(&mut self, commands: &[Command]) {
        for command in commands {
            if let ("set", [name, ..]) | ("list" | "string", [_, name, ..]) =
                (command.name.as_str(), &self.variables.words(&command.arguments)[..])
            {
                self.variables.append_unknown(name);
            }
        }
    }

    fn repeat(&mut self, name: &str, items: &[String], body: &[Command], depth: usize) -> Result<(), Jump> {
        let items = match items {
            [keyword, rest @ ..] if keyword == "IN" => {
                let (lists, items) = rest.split_at(rest.iter().position(|word| word == "ITEMS").unwrap_or(rest.len()));
                let listed = lists.iter().skip(1).flat_map(|list| self.variables.list(list));
                listed.chain(items.iter().skip(1).cloned()).collect()
            }
            [keyword, ..] if keyword == "RANGE" => vec![UNKNOWN.into()],
            _ => items.to_vec(),
        };
        for item in items {
            self.variables.set(name, item);
            match self.block(body, depth) {
                Err(Jump::Break) => break,
                Err(Jump::Return) => return Err(Jump::Return),
                Err(Jump::Continue) | Ok(()) => {}
            }
        }
        Ok(())
    }

    fn call(&mut self, routine: &Routine, words: &[String], depth: usize) -> Result<(), Jump> {
        let outer = routine.is_function.then(|| (self.variables.clone(), std::mem::take(&mut self.for_caller)));
        for (name, word) in routine.parameters.iter().zip(words) {
            self.variables.set(name, word);
        }
        for (index, word) in words.iter().enumerate() {
            self.variables.set(&format!("ARGV{index}"), word);
        }
        self.variables.set("ARGV", words.join(";"));
        self.variables.set("ARGN", words.get(routine.parameters.len()..).unwrap_or_default().join(";"));
        let result = self.block(&routine.body, depth);
        let Some((variables, for_caller)) = outer else { return result };
        self.variables = variables;
        for (name, value) in std::mem::replace(&mut self.for_caller, for_caller) {
            self.variables.set(&name, value);
        }
        Ok(())
    }

    fn process(&mut self, words: &[String]) {
        let is_keyword = |word: &String| PROCESS_KEYWORDS.split(' ').any(|keyword| keyword == word);
        let (mut directory, mut commands) = (self.directory.to_owned(), Vec::new());
        for section in words.chunk_by(|_, next| !is_keyword(next)) {
            match (section[0].as_str(), &section[1..]) {
                ("COMMAND", command) => commands.push(command.to_vec()),
                ("WORKING_DIRECTORY", [path]) => directory.push(path),
                ("RESULT_VARIABLE", [name]) => self.variables.set(name, "0"),
                (keyword, [name]) if keyword.ends_with("_VARIABLE") => self.variables.set(name, UNKNOWN),
                _ => {}
            }
        }
        self.processes.extend(commands.into_iter().map(|command| (directory.clone(), command)));
    }

    fn assign(&mut self, command: &str, words: &[String]) {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let (text, list) = (|name| self.variables.get(name).unwrap_or_default(), |name| self.variables.list(name));
        let (name, value) = match (command, &words[..]) {
            ("set", &[name, ref values @ .., "PARENT_SCOPE"]) => {
                return self.for_caller.push((name.to_owned(), values.join(";")));
            }
            ("set", &[name]) | ("unset", &[name, ..]) => return self.variables.unset(name),
            ("set", &[name, ref values @ ..]) => (name, values.join(";")),
            ("list", &["APPEND", name, ref items @ ..]) => (name, [&[text(name)], items].concat().join(";")),
            ("list", &["PREPEND", name, ref items @ ..] | &["INSERT", name, "0", ref items @ ..]) => {
                (name, [items, &[text(name)]].concat().join(";"))
            }
            ("list", &["REMOVE_DUPLICATES", name]) => {
                (name, Vec::from_iter(list(name).into_iter().collect::<IndexSet<_>>()).join(";"))
            }
            ("list", &["REMOVE_ITEM", name, ref items @ ..]) => {
                (name, Vec::from_iter(list(name).into_iter().filter(|item| !items.contains(&item.as_str()))).join(";"))
            }
            ("list", &["JOIN", items, glue, name]) => (name, list(items).join(glue)),
            ("string", &["APPEND", name, ref parts @ ..]) => (name, text(name).to_owned() + &parts.concat()),
            ("string", &["TOUPPER", text, name]) => (name, text.to_ascii_uppercase()),
            ("string", &["TOLOWER", text, name]) => (name, text.to_ascii_lowercase()),
            ("string", &["STRIP", text, name]) => (name, text.trim().to_owned()),
            ("string", &["REPLACE", from, to, name, ref parts @ ..]) if !from.is_empty() => {
                (name, parts.concat().replace(from, to))
            }
            ("string", &["REGEX", "REPLACE", from, to, name, ref parts @ ..]) => {
                let to =
                    (0..10).fold(to.replace('$', "$$"), |to, n| to.replace(&format!("\\{n}"), &format!("${{{n}}}")));
                (name, Regex::new(from).map_or(UNKNOWN.into(), |from| from.replace_all(&parts.concat(), to).into()))
            }
            ("separate_arguments", &[name]) => (name, text(name).replace(' ', ";")),
            ("separate_arguments", &[name, _, line]) => {
                (name, opforge_toolchains::command_line::Shell::HOST.commands(line).concat().join(";"))
            }
            _ if INERT.contains(&command) => return,
            // Any word may name a variable that it sets.
            _ => {
                let names = words.iter().filter(|word| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
                for name in names {
                    self.variables.append_unknown(name);
                }
                return;
            }
        };
        self.variables.set(name, value.trim_start_matches(';'));
    }
}

/// How many commands the first one takes in, its `end…` included.
fn block_length(commands: &[Command]) -> usize {
    let name = &commands[0].name;
    if !["if", "foreach", "while", "macro", "function"].contains(&name.as_str()) {
        return 1;
    }
    let mut depth = 0;
    let end = commands.iter().position(|command| {
        depth += i32::from(command.name == *name) - i32::from(command.name.strip_prefix("end") == Some(name));
        depth == 0
    });
    end.map_or(commands.len(), |end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn processes(text: &str) -> Vec<String> {
        let directory = tempfile::tempdir().unwrap();
        let directory = Utf8Path::from_path(directory.path()).unwrap();
        std::fs::write(directory.join("script.cmake"), text).unwrap();
        let processes = run_script("script.cmake".as_ref(), directory, Variables::default());
        processes.into_iter().map(|(_, words)| words.join("|").replace(UNKNOWN, "?")).collect()
    }

    #[test]
    fn a_script_builds_its_command_from_lists_loops_and_routines() {
        let text = r#"
            set(directories [==[a;b c;a]==]) # a list
            list(REMOVE_DUPLICATES directories)
            #[[ set(directories lost) ]]
            foreach(directory IN LISTS directories)
              if(directory MATCHES " " AND NOT (quiet OR 0))
                list(APPEND flags "-I\"${directory}\"")
              elseif(DEFINED directories)
                string(REGEX REPLACE "^(.)" "-I\\1" flag ${directory})
                list(APPEND flags ${flag})
              else()
                set(flags lost)
              endif()
            endforeach()
            function(pick out)
              set(flags lost)
              set(${out} -DA="b c" PARENT_SCOPE)
            endfunction()
            macro(run status)
              execute_process(${ARGN} RESULT_VARIABLE failed)
            endmacro()
            pick(define)
            RUN("compiling" COMMAND cc ${flags} ${define})
            if(failed)
              run("cleaning" COMMAND rm)
            endif()"#;
        assert_eq!(processes(text), [r#"cc|-Ia|-I"b c"|-DA="b c""#]);
    }

    #[test]
    fn what_is_not_followed_is_marked() {
        assert_eq!(processes("file(READ f flags)\nexecute_process(COMMAND cc ${flags} $ENV{X})"), ["cc|?|?"]);
        let text = "set(f -a)\nif(a IS_NEWER_THAN b)\nlist(APPEND f -b)\nendif()\nexecute_process(COMMAND cc ${f})";
        assert_eq!(processes(text), ["cc|-a|?"]);
    }

    #[test]
    fn endless_and_broken_scripts_end() {
        let texts =
            ["macro(m)\nm()\nm()\nendmacro()\nm()", "include(script.cmake)", "if(", "if(1)", "foreach(a 1)", "x(\"é"];
        for text in texts {
            assert!(processes(text).is_empty(), "{text}");
        }
    }
}
