//! The expressions after `when.`.
//!
//! ```text
//! any  = all ("||" all)*        all = term ("&&" term)*
//! term = "!" term | "(" any ")" | NAME | NAME OPERATOR VALUE | (VALUE | NAME) "in" NAME
//! ```
//!
//! Both sides of an operator are always evaluated, so a slip is caught whatever the options are.

use std::cmp::Ordering;
use std::ops::Not;

use indexmap::IndexMap;

use crate::archs;
use crate::facts::{self, Fact};
use crate::problem::{Problem, suggest};
use crate::span::{Spanned, syntax_at};

const MAX_DEPTH: usize = 64;

/// Each with whether it holds for less, equal and greater. One that starts another comes after it.
const OPERATORS: [(&str, [bool; 3]); 6] = [
    ("==", [false, true, false]),
    ("!=", [true, false, true]),
    ("<=", [true, true, false]),
    (">=", [false, true, true]),
    ("<", [true, false, false]),
    (">", [false, false, true]),
];

/// The names that a condition can test.
pub(crate) type Scope = IndexMap<String, Variable>;

#[derive(Clone, Debug)]
pub(crate) enum Variable {
    Switch(bool),
    List {
        /// Its items with `;` between them, as `-D` gives them.
        value: String,
        /// It is used as `cuda.archs`, so an item may have either spelling.
        holds_archs: bool,
    },
    /// An empty `choices` allows any text.
    Text {
        value: String,
        choices: Vec<String>,
    },
    /// About a compiler or a toolkit.
    Fact(Fact),
}

impl Variable {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Switch(true) => "true",
            Self::Switch(false) => "false",
            Self::Text { value, .. } | Self::List { value, .. } | Self::Fact(Fact { value, .. }) => value,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Truth<'a> {
    pub holds: bool,
    /// A fact that was only assumed, if `holds` rests on one.
    pub assumes: Option<&'a str>,
}

impl Truth<'_> {
    pub(crate) fn certain(holds: bool) -> Self {
        Self { holds, assumes: None }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        let is_ruled_out = [self, other].iter().any(|side| !side.holds && side.assumes.is_none());
        Self { holds: self.holds && other.holds, assumes: self.assumes.or(other.assumes).filter(|_| !is_ruled_out) }
    }

    fn or(self, other: Self) -> Self {
        !(!self).and(!other)
    }
}

impl Not for Truth<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Self { holds: !self.holds, ..self }
    }
}

pub(crate) fn parse_switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "on" | "1" => Some(true),
        "false" | "off" | "0" => Some(false),
        _ => None,
    }
}

pub(crate) fn evaluate<'a>(condition: &'a Spanned<String>, scope: &'a Scope) -> Result<Truth<'a>, Problem> {
    let mut parser = Parser { condition, rest: &condition.value, scope };
    let truth = parser.any(0)?;
    if parser.rest.trim().is_empty() { Ok(truth) } else { Err(parser.expected("`&&` or `||`")) }
}

/// The words of a condition that stand outside quotes.
pub(crate) fn words(condition: &str) -> impl Iterator<Item = &str> {
    let unquoted = condition.split(['"', '\'']).step_by(2);
    unquoted.flat_map(|part| part.split(|character| !is_word_character(character))).filter(|word| !word.is_empty())
}

struct Parser<'a> {
    condition: &'a Spanned<String>,
    rest: &'a str,
    scope: &'a Scope,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<Truth<'a>, Problem> {
        let mut truth = self.all(depth)?;
        while self.eat("||") {
            truth = truth.or(self.all(depth)?);
        }
        Ok(truth)
    }

    fn all(&mut self, depth: usize) -> Result<Truth<'a>, Problem> {
        let mut truth = self.term(depth)?;
        while self.eat("&&") {
            truth = truth.and(self.term(depth)?);
        }
        Ok(truth)
    }

    fn term(&mut self, depth: usize) -> Result<Truth<'a>, Problem> {
        if depth > MAX_DEPTH {
            return Err(self.problem(format!("this condition nests more than {MAX_DEPTH} deep")).help("simplify it"));
        }
        if self.eat("!") {
            return Ok(!self.term(depth + 1)?);
        }
        if self.eat("(") {
            let truth = self.any(depth + 1)?;
            return if self.eat(")") { Ok(truth) } else { Err(self.expected("`)`")) };
        }
        if let Some(item) = self.quoted()? {
            return if self.eat_word("in") { self.membership(item) } else { Err(self.expected("`in`")) };
        }
        let name = self.word().ok_or_else(|| self.expected("an option or a platform"))?;
        if name.starts_with(|first: char| first.is_ascii_digit()) && self.eat_word("in") {
            return self.membership(name);
        }
        let variable = self.variable(name)?;
        let is_assumed = matches!(variable, Variable::Fact(Fact { is_assumed: true, .. }));
        let holds = if self.eat_word("in") {
            self.membership(variable.text())?.holds
        } else if let Some((operator, outcomes)) = OPERATORS.into_iter().find(|(operator, _)| self.eat(operator)) {
            let value = self.quoted()?.or_else(|| self.word()).ok_or_else(|| self.expected("a value in quotes"))?;
            match self.compare(name, variable, operator, value)? {
                Some(Ordering::Less) => outcomes[0],
                Some(Ordering::Equal) => outcomes[1],
                Some(Ordering::Greater) => outcomes[2],
                None => operator == "!=",
            }
        } else {
            self.switch(name, variable)?
        };
        Ok(Truth { holds, assumes: is_assumed.then_some(name) })
    }

    fn switch(&self, name: &str, variable: &Variable) -> Result<bool, Problem> {
        let example = match variable {
            Variable::Switch(value) => return Ok(*value),
            Variable::Text { value, choices }
                if !choices.is_empty() && choices.iter().all(|choice| parse_switch(choice).is_some()) =>
            {
                return Ok(parse_switch(value) == Some(true));
            }
            Variable::List { value, .. } => format!("\"{}\" in {name}", value.split(';').next().unwrap_or("")),
            Variable::Fact(_) if facts::choices(name).is_empty() => format!("{name} >= \"12\""),
            _ => format!("{name} == \"{}\"", variable.text()),
        };
        Err(self
            .problem(format!("`{name}` is not a switch, so it must be compared with a value"))
            .help(self.write(&example)))
    }

    fn membership(&mut self, item: &str) -> Result<Truth<'a>, Problem> {
        let name = self.word().ok_or_else(|| self.expected("a list option"))?;
        let Variable::List { value, holds_archs } = self.variable(name)? else {
            return Err(self
                .problem(format!("`{name}` is not a list, so nothing is in it"))
                .help(format!("write `{name} == \"{item}\"`, or give the option a list as its default")));
        };
        let mut items = value.split(';').filter(|own| !own.is_empty());
        Ok(Truth::certain(items.any(|own| own == item || *holds_archs && archs::overlap(own, item))))
    }

    /// `None` for two values that differ and have no order.
    fn compare(
        &self,
        name: &str,
        variable: &Variable,
        operator: &str,
        other: &str,
    ) -> Result<Option<Ordering>, Problem> {
        let never = || self.problem(format!("`{name}` can never be `{other}`"));
        let is_equal = match variable {
            Variable::Fact(fact) if facts::choices(name).is_empty() => {
                let order = facts::compare_versions(&fact.value, other).ok_or_else(|| {
                    self.problem(format!("`{other}` is not a version")).help("write numbers and dots, such as \"12.8\"")
                });
                return order.map(Some);
            }
            // An empty list is the one that a text can stand for.
            Variable::List { value, .. } if other.is_empty() && !operator.starts_with(['<', '>']) => value.is_empty(),
            Variable::List { .. } => {
                let test = if operator == "!=" {
                    format!("!(\"{other}\" in {name})")
                } else {
                    format!("\"{other}\" in {name}")
                };
                let problem = self.problem(format!("`{name}` is a list, so it cannot be compared with a text"));
                return Err(problem.help(format!("write `{test}`")));
            }
            _ if operator.starts_with(['<', '>']) => return self.order(name, variable.text(), operator, other),
            Variable::Switch(value) => match parse_switch(other) {
                Some(other) => *value == other,
                None => return Err(never().help(format!("it is a switch: test `{name}` or `!{name}`"))),
            },
            Variable::Text { choices, .. } if !choices.is_empty() && !choices.iter().any(|choice| choice == other) => {
                return Err(never().help(suggest(other, choices.iter().map(String::as_str))));
            }
            Variable::Fact(_) if !facts::choices(name).contains(&other) => {
                return Err(never().help(suggest(other, facts::choices(name).iter().copied())));
            }
            _ => variable.text() == other,
        };
        Ok(is_equal.then_some(Ordering::Equal))
    }

    /// What has no value is neither less nor greater.
    fn order(&self, name: &str, value: &str, operator: &str, other: &str) -> Result<Option<Ordering>, Problem> {
        let number = |text: &str, what: String| {
            text.parse::<i64>().map_err(|_| {
                self.problem(format!("`{operator}` compares whole numbers, and {what}")).help("use `==` or `!=`")
            })
        };
        let other = number(other, format!("`{other}` is not one"))?;
        if value.is_empty() {
            return Ok(None);
        }
        Ok(Some(number(value, format!("`{name}` is `{value}`"))?.cmp(&other)))
    }

    fn variable(&self, name: &str) -> Result<&'a Variable, Problem> {
        if let Some(variable) = self.scope.get(name) {
            return Ok(variable);
        }
        if name.contains('.') {
            let problem = self.problem(format!("`{name}` is not known of any compiler or toolkit"));
            return Err(problem.help(suggest(name, facts::NAMES)));
        }
        let owner = self.scope.iter().find(|(_, variable)| match variable {
            Variable::Text { choices, .. } => choices.iter().any(|choice| choice == name),
            _ => false,
        });
        Err(self.problem(format!("`{name}` is neither an option nor a platform")).help(match owner {
            Some((option, _)) => self.write(&format!("{option} == \"{name}\"")),
            None => suggest(name, self.scope.keys().map(String::as_str)),
        }))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let before = self.rest;
        let is_next = self.word() == Some(word);
        if !is_next {
            self.rest = before;
        }
        is_next
    }

    fn word(&mut self) -> Option<&'a str> {
        let rest = self.rest.trim_start();
        let word;
        (word, self.rest) = rest.split_at(rest.find(|c| !is_word_character(c)).unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    }

    fn quoted(&mut self) -> Result<Option<&'a str>, Problem> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) else { return Ok(None) };
        let value;
        (value, self.rest) = self.rest.split_once(quote).ok_or_else(|| self.expected("a value in quotes"))?;
        if value.contains("{{") {
            let problem = self.problem(format!("a condition does not fill in `{value}`"));
            return Err(problem.help("write the value itself, or for an option's value `NAME in LIST`"));
        }
        Ok(Some(value))
    }

    fn expected(&self, what: &str) -> Problem {
        let found = match self.rest.trim() {
            "" => "at the end".to_owned(),
            rest => format!("at `{rest}`"),
        };
        self.problem(format!("this condition needs {what} {found}")).help(
            "a condition looks like `!windows`, `layout == \"merged\" && (msvc || mkl)`, `\"90\" in archs` or \
             `cuda.version >= \"12.8\"`",
        )
    }

    /// Help that shows a condition.
    fn write(&self, condition: &str) -> String {
        syntax_at(&self.condition.span)
            .choose(format!("write `when.'{condition}'`"), format!("write `.when({condition:?}, …)`"))
    }

    fn problem(&self, message: String) -> Problem {
        Problem::at(&self.condition.span, message)
    }
}

/// The rule for the names of options, profiles, variables and generators. `what` is such as "an option".
pub(crate) fn check_name(name: &Spanned<String>, what: &str) -> Result<(), Problem> {
    if name.value.is_empty() || !name.value.chars().all(is_name_character) {
        let problem = Problem::at(&name.span, format!("`{}` cannot name {what}", name.value));
        return Err(problem.help("use letters, digits, `-` and `_`"));
    }
    Ok(())
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

fn is_word_character(character: char) -> bool {
    is_name_character(character) || character == '.'
}
