//! The linker options that an object carries in its `.drectve` section, or a source in `#pragma comment(linker, …)`.

/// One option, such as `/EXPORT:name,DATA`.
pub struct Directive<'a> {
    /// As it was written, with its quotes.
    pub text: &'a str,
    /// In lower case, without its `/` or `-`.
    pub option: String,
    /// Without quotes.
    pub value: String,
}

impl Directive<'_> {
    /// The symbol that the value starts with.
    pub fn symbol(&self) -> &str {
        self.value.split([',', '=']).next().unwrap_or_default()
    }
}

pub fn parse(text: &str) -> impl Iterator<Item = Directive<'_>> {
    let mut is_quoted = false;
    let words = text.split(move |character: char| {
        is_quoted ^= character == '"';
        !is_quoted && (character.is_ascii_whitespace() || character == '\0')
    });
    words.filter(|word| !word.is_empty()).map(|text| {
        let word = text.replace('"', "");
        let (option, value) = word.split_once(':').unwrap_or((&word, ""));
        Directive { text, option: option.trim_start_matches(['/', '-']).to_ascii_lowercase(), value: value.to_owned() }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn either_spelling_is_read_between_any_spaces_and_quotes_keep_a_value_whole() {
        let text = " /EXPORT:\"?f@@YAXXZ\",DATA\t-export:g=h\0/DEFAULTLIB:\"a b.lib\" /NOLOGO \"/include:i\"\0";
        let read: Vec<String> = super::parse(text).map(|it| format!("{} {}", it.option, it.symbol())).collect();
        assert_eq!(read, ["export ?f@@YAXXZ", "export g", "defaultlib a b.lib", "nologo ", "include i"]);
    }
}
