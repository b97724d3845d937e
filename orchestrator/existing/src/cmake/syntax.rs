//! Cuts CMake code into commands and arguments. What is malformed ends the file.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Command {
    /// In lower case.
    pub name: String,
    pub arguments: Vec<Argument>,
    pub line: u32,
}

/// As it is written, with its escapes and references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    Plain(String),
    Quoted(String),
    Bracket(String),
}

pub(crate) fn parse(text: &str) -> Vec<Command> {
    let mut rest = text;
    let (mut commands, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        rest = skip_blanks(rest);
        let start = text.len() - rest.len();
        line += text[counted..start].matches('\n').count() as u32;
        counted = start;
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(0));
        let Some((arguments, after)) = after.trim_start().strip_prefix('(').and_then(arguments) else {
            return commands;
        };
        commands.push(Command { name: name.to_ascii_lowercase(), arguments, line });
        rest = after;
    }
}

fn skip_blanks(mut text: &str) -> &str {
    while let Some(comment) = text.trim_start().strip_prefix('#') {
        text = bracket(comment).or_else(|| comment.split_once('\n')).map_or("", |(_, after)| after);
    }
    text.trim_start()
}

/// What stands in `[==[ … ]==]`, and what follows.
fn bracket(text: &str) -> Option<(&str, &str)> {
    let after = text.strip_prefix('[')?;
    let level = after.len() - after.trim_start_matches('=').len();
    let (inside, after) = after[level..].strip_prefix('[')?.split_once(&format!("]{}]", "=".repeat(level)))?;
    Some((inside.strip_prefix('\n').unwrap_or(inside), after))
}

fn arguments(mut text: &str) -> Option<(Vec<Argument>, &str)> {
    let (mut arguments, mut depth) = (Vec::new(), 0usize);
    loop {
        text = skip_blanks(text);
        let (argument, after) = match text.chars().next()? {
            ')' if depth == 0 => return Some((arguments, &text[1..])),
            parenthesis @ ('(' | ')') => {
                depth = if parenthesis == '(' { depth + 1 } else { depth - 1 };
                (Argument::Plain(parenthesis.into()), &text[1..])
            }
            '"' => {
                let end = 1 + find_unescaped(&text[1..], |character| character == '"')?;
                (Argument::Quoted(text[1..end].to_owned()), &text[end + 1..])
            }
            _ => match bracket(text) {
                Some((inside, after)) => (Argument::Bracket(inside.to_owned()), after),
                None => {
                    // Quotes inside a plain argument, as in `-DA="b c"`, hold it together and stay in it.
                    let mut is_quoted = false;
                    let end = find_unescaped(text, |character| {
                        is_quoted ^= character == '"';
                        !is_quoted && (character.is_whitespace() || "()#".contains(character))
                    })?;
                    (Argument::Plain(text[..end].to_owned()), &text[end..])
                }
            },
        };
        arguments.push(argument);
        text = after;
    }
}

fn find_unescaped(text: &str, mut is_end: impl FnMut(char) -> bool) -> Option<usize> {
    let mut is_escaped = false;
    text.find(|character| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && character == '\\';
        !was_escaped && is_end(character)
    })
}
