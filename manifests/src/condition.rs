//! The expressions after `when.`.
//!
//! ```text
//! any  = all ("||" all)*        all = term ("&&" term)*
//! term = "!" term | "(" any ")" | NAME | NAME ("==" | "!=") VALUE
//! ```
//!
//! Both sides of an operator are always evaluated, so a slip is caught whatever the options are.

use indexmap::IndexMap;

use crate::problem::{Problem, Spanned, suggest};

const MAX_DEPTH: usize = 64;

/// The names that a condition can test.
pub(crate) type Scope = IndexMap<String, Variable>;

#[derive(Clone, Debug)]
pub(crate) enum Variable {
    Switch(bool),
    /// Its items with `;` between them, as `-D` gives them.
    List(String),
    /// An empty `choices` allows any text.
    Text {
        value: String,
        choices: Vec<String>,
    },
}

impl Variable {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Switch(true) => "true",
            Self::Switch(false) => "false",
            Self::Text { value, .. } | Self::List(value) => value,
        }
    }
}

pub(crate) fn parse_switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "on" | "1" => Some(true),
        "false" | "off" | "0" => Some(false),
        _ => None,
    }
}

pub(crate) fn evaluate(condition: &Spanned<String>, scope: &Scope) -> Result<bool, Problem> {
    let mut parser = Parser { condition, rest: &condition.value, scope };
    let value = parser.any(0)?;
    if parser.rest.trim().is_empty() { Ok(value) } else { Err(parser.expected("`&&` or `||`")) }
}

struct Parser<'a> {
    condition: &'a Spanned<String>,
    rest: &'a str,
    scope: &'a Scope,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<bool, Problem> {
        let mut value = self.all(depth)?;
        while self.eat("||") {
            value |= self.all(depth)?;
        }
        Ok(value)
    }

    fn all(&mut self, depth: usize) -> Result<bool, Problem> {
        let mut value = self.term(depth)?;
        while self.eat("&&") {
            value &= self.term(depth)?;
        }
        Ok(value)
    }

    fn term(&mut self, depth: usize) -> Result<bool, Problem> {
        if depth > MAX_DEPTH {
            return Err(self.problem(format!("this condition nests more than {MAX_DEPTH} deep")).help("simplify it"));
        }
        if self.eat("!") {
            return Ok(!self.term(depth + 1)?);
        }
        if self.eat("(") {
            let value = self.any(depth + 1)?;
            return if self.eat(")") { Ok(value) } else { Err(self.expected("`)`")) };
        }
        let name = self.word().ok_or_else(|| self.expected("an option or a platform"))?;
        let variable = self.scope.get(name).ok_or_else(|| self.unknown(name))?;
        let equal = self.eat("==");
        if equal || self.eat("!=") {
            let value = self.value().ok_or_else(|| self.expected("a value in quotes"))?;
            return Ok(self.compare(name, variable, value)? == equal);
        }
        match variable {
            Variable::Switch(value) => Ok(*value),
            Variable::Text { value, .. } | Variable::List(value) => Err(self
                .problem(format!("`{name}` is not a switch, so it must be compared with a value"))
                .help(format!("write `when.'{name} == \"{value}\"'`"))),
        }
    }

    fn compare(&self, name: &str, variable: &Variable, other: &str) -> Result<bool, Problem> {
        let never = || self.problem(format!("`{name}` can never be `{other}`"));
        match variable {
            Variable::Switch(value) => match parse_switch(other) {
                Some(other) => Ok(*value == other),
                None => Err(never().help(format!("it is a switch: test `{name}` or `!{name}`"))),
            },
            Variable::Text { choices, .. } if !choices.is_empty() && !choices.iter().any(|choice| choice == other) => {
                Err(never().help(suggest(other, choices.iter().map(String::as_str))))
            }
            Variable::Text { value, .. } | Variable::List(value) => Ok(value == other),
        }
    }

    fn unknown(&self, name: &str) -> Problem {
        let owner = self.scope.iter().find(|(_, variable)| match variable {
            Variable::Text { choices, .. } => choices.iter().any(|choice| choice == name),
            Variable::Switch(_) | Variable::List(_) => false,
        });
        self.problem(format!("`{name}` is neither an option nor a platform")).help(match owner {
            Some((option, _)) => format!("write `when.'{option} == \"{name}\"'`"),
            None => suggest(name, self.scope.keys().map(String::as_str)),
        })
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> Option<&'a str> {
        let rest = self.rest.trim_start();
        let word;
        (word, self.rest) = rest.split_at(rest.find(|c| !is_name_character(c)).unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    }

    fn value(&mut self) -> Option<&'a str> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) else { return self.word() };
        let value;
        (value, self.rest) = self.rest.split_once(quote)?;
        Some(value)
    }

    fn expected(&self, what: &str) -> Problem {
        let found = match self.rest.trim() {
            "" => "at the end".to_owned(),
            rest => format!("at `{rest}`"),
        };
        self.problem(format!("this condition needs {what} {found}"))
            .help("a condition looks like `mkl`, `!windows` or `layout == \"merged\" && (msvc || mkl)`")
    }

    fn problem(&self, message: String) -> Problem {
        Problem::at(&self.condition.span, message)
    }
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}
