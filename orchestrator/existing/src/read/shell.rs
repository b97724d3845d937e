//! Cuts a command line into the commands that a shell would run.

/// The words of each command, without redirections, as this machine's shell reads them.
pub(crate) fn split(line: &str) -> Vec<Vec<String>> {
    split_for(line, cfg!(windows))
}

fn split_for(line: &str, is_windows: bool) -> Vec<Vec<String>> {
    let mut commands = vec![Vec::new()];
    let (mut word, mut quote, mut is_redirected) = (None::<String>, None, false);
    let mut characters = line.chars().chain(['\n']).peekable();
    while let Some(character) = characters.next() {
        let ends_command = "&|\n()".contains(character) || character == ';' && !is_windows;
        match (quote, character) {
            (Some('\''), '\'') | (Some('"'), '"') => quote = None,
            (None, '"') => (quote, word) = (Some('"'), word.or(Some(String::new()))),
            (None, '\'') if !is_windows => (quote, word) = (Some('\''), word.or(Some(String::new()))),
            (None | Some('"'), '\\') => {
                let word = word.get_or_insert_default();
                if is_windows {
                    // Backslashes count only before a quote.
                    let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&'\\')).count();
                    let is_before_quote = characters.peek() == Some(&'"');
                    word.push_str(&"\\".repeat(if is_before_quote { count / 2 } else { count }));
                    word.extend(characters.next_if(|_| is_before_quote && count % 2 == 1));
                } else {
                    let escaped = characters.next_if(|next| quote.is_none() || "\"\\$`".contains(*next));
                    word.extend(Some(escaped.unwrap_or('\\')).filter(|escaped| *escaped != '\n'));
                }
            }
            (None, _) if ends_command || character.is_whitespace() || "<>".contains(character) => {
                let redirects = "<>".contains(character);
                if let Some(word) = word.take().filter(|word| !(redirects && ["1", "2"].contains(&word.as_str())))
                    && !std::mem::take(&mut is_redirected)
                {
                    commands.last_mut().into_iter().for_each(|command| command.push(word.clone()));
                }
                if redirects {
                    is_redirected = true;
                    characters.next_if_eq(&'&');
                } else if ends_command {
                    commands.push(Vec::new());
                }
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    commands.retain(|command| !command.is_empty());
    commands
}

/// The line inside `cmd.exe /C "…"`, whose own quotes are not escaped.
pub(super) fn inside_cmd(line: &str) -> &str {
    let inside = line.split_once(" /C \"").filter(|(shell, _)| shell.to_ascii_lowercase().ends_with("cmd.exe"));
    inside.and_then(|(_, rest)| rest.trim_end().strip_suffix('"')).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_shells_are_read() {
        let shown = |line, is_windows| split_for(line, is_windows).iter().map(|it| it.join("|")).collect::<Vec<_>>();
        assert_eq!(
            shown(r#": && cd 'a b' && cc -DX="\"y z\"" a\ b '' "c\d" >log 2>&1; (rm x)"#, false),
            [":", "cd|a b", r#"cc|-DX="y z"|a b||c\d"#, "rm|x"]
        );
        let line =
            r#"C:\Windows\system32\cmd.exe /C "cd /D C:\b && "C:\Program Files\cl.exe" -DX=\"y\" /Fo"a b\\" it's""#;
        assert_eq!(shown(inside_cmd(line), true), [r"cd|/D|C:\b", r#"C:\Program Files\cl.exe|-DX="y"|/Foa b\|it's"#]);
    }
}
