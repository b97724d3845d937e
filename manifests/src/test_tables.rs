//! `[test.NAME]`: programs that `opforge test` runs.

use opforge_base::ByNode;

use crate::document::Document;
use crate::problem::{Problem, suggest};
use crate::project::{Kind, Program, Target, Test};
use crate::span::Text;
use crate::table::Table;
use crate::value::{assignments, write};

const DEFAULT_SECONDS: u64 = 600;

pub(crate) fn read(name: &Text, table: &Table, targets: &ByNode<Target>, document: &Document) -> Result<Test, Problem> {
    let values = |key| table.list(key).iter().map(|text| text.value.clone());
    let executables =
        || targets.iter().filter(|target| target.kind == Kind::Executable).map(|target| target.name.as_str());
    let mut command = values("command");
    let program = match (table.text("run"), command.next()) {
        (Some(run), Some(_)) => {
            return Err(Problem::at(&run.span, "a test cannot have both `run` and `command`").help("remove one"));
        }
        (None, Some(program)) => Program::Other(program),
        (run, None) => match run.unwrap_or(name) {
            run if executables().any(|known| known == run.value) => Program::Executable(run.value.clone()),
            Text { value, span } => {
                return Err(Problem::at(span, format!("there is no executable `{value}` for this test to run")).help(
                    format!(
                        "set `run` to an executable or `command` to any program; {}",
                        suggest(value, executables())
                    ),
                ));
            }
        },
    };
    let seconds = |Text { value, span }: &Text| {
        value.parse().map_err(|_| {
            Problem::at(span, "`timeout` takes a whole number of seconds").help(write(span, "timeout", "60"))
        })
    };
    Ok(Test {
        name: name.value.clone(),
        program,
        arguments: command.chain(values("args")).collect(),
        environment: assignments(table.list("env"))?,
        directory: document.directory_of(&name.span).to_owned(),
        expected: values("prints").collect(),
        seconds: table.text("timeout").map_or(Ok(DEFAULT_SECONDS), seconds)?,
    })
}
