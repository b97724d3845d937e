//! `[generate.NAME]`: commands that fill a directory before the sources are looked for.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;

use crate::document::Document;
use crate::pattern::Pattern;
use crate::problem::Problem;
use crate::project::Kind;
use crate::sections::Sections;
use crate::span::{Spanned, Text, syntax_at};
use crate::table::Table;
use crate::tree::{Tree, clean_path};
use crate::value::{assignments, distinct, values};

/// Its paths are absolute.
#[derive(Clone, Debug)]
pub struct Generator {
    pub name: Spanned<String>,
    /// What it fills, and `{{out}}` stands for.
    pub output_directory: Utf8PathBuf,
    /// Where its commands run.
    pub directory: Utf8PathBuf,
    pub commands: Vec<Vec<String>>,
    /// Those of the project's executables that are the first word of a command.
    pub tools: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub inputs: Vec<Utf8PathBuf>,
    /// Whether the manifest says what its commands read. Its templates are among `inputs` in any case.
    pub declares_inputs: bool,
    /// The directories that `inputs` names whole.
    pub input_directories: Vec<Utf8PathBuf>,
    /// The generators whose outputs it reads, by name.
    pub after: Vec<String>,
    /// Each with the file that it becomes.
    pub templates: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    pub values: Vec<(String, String)>,
    /// Files that it must make. It may make others.
    pub outputs: Vec<Utf8PathBuf>,
    /// Gets what the last command prints.
    pub stdout: Option<Utf8PathBuf>,
    pub depfile: Option<Utf8PathBuf>,
}

/// Checks what does not depend on any file.
pub(crate) fn check(name: &Text, table: &Table) -> Result<(), Problem> {
    match (table.commands("command"), table.span("stdout").or(table.span("depfile"))) {
        ([], _) if table.list("templates").is_empty() => Err(Problem::at(
            &name.span,
            format!("generator `{}` does nothing", name.value),
        )
        .help(format!("add {}, or `templates`", syntax_at(&name.span).key("command", "[\"PROGRAM\", \"ARGUMENT\"]")))),
        ([], Some(span)) => Err(Problem::at(span, "this key needs a `command`").help("remove it")),
        _ => assignments(table.list("env")).and(assignments(table.list("values"))).map(drop),
    }
}

pub(crate) fn read(
    index: usize,
    after: Vec<String>,
    sections: &Sections,
    document: &Document,
    tree: &mut Tree<'_>,
) -> Result<Generator, Problem> {
    let (name, table) = &sections.generators[index];
    let output_directory = sections.generated.join(&name.value);
    let output = |Text { value, span }: &Text| {
        let path = output_directory.join(clean_path(value));
        let inside = path.strip_prefix(&output_directory).ok().filter(|rest| *rest != "");
        match inside.is_some_and(|rest| rest.components().all(|part| part != Utf8Component::ParentDir)) {
            true => Ok(path),
            false => Err(Problem::at(span, format!("`{value}` is not in the generator's directory"))
                .help("write a name such as \"table.cpp\", and give the command \"{{out}}/table.cpp\"")),
        }
    };
    let mut input_directories = Vec::new();
    let mut files = |key: &str| {
        let mut files = IndexSet::new();
        for text in table.list(key) {
            let mut pattern = Pattern::new(text, tree)?;
            let path = tree.root.join(&pattern.path);
            // All that another generator makes is an input anyway.
            if path.starts_with(&sections.generated) {
                files.extend((key == "templates").then_some(path));
                continue;
            } else if path.is_dir() {
                input_directories.push(path.clone());
                pattern = Pattern::new(&Text { value: format!("{path}/**"), span: text.span.clone() }, tree)?;
            }
            files.extend(pattern.some_files(text, tree)?.iter().map(|path| tree.root.join(path)));
        }
        Ok::<_, Problem>(files)
    };
    let (mut inputs, templates) = (files("inputs")?, files("templates")?);
    inputs.extend(templates.iter().filter(|path| !path.starts_with(&sections.generated)).cloned());
    let made_from = |template: &Utf8Path| {
        let name = template.file_name().unwrap_or("");
        output_directory.join(name.strip_suffix(".in").or(name.strip_suffix(".cmake")).unwrap_or(name))
    };
    let templates: Vec<_> = templates.into_iter().map(|template| (template.clone(), made_from(&template))).collect();
    let mut outputs = IndexSet::new();
    if let Some((_, twice)) = templates.iter().find(|(_, made)| !outputs.insert(made.clone())) {
        let problem = format!("two templates would both become {}", twice.file_name().unwrap_or(""));
        return Err(Problem::at(&name.span, problem).help("give one a generator of its own"));
    }
    let stdout = table.text("stdout").map(output).transpose()?;
    outputs.extend(table.list("outputs").iter().map(output).collect::<Result<Vec<_>, _>>()?);
    outputs.extend(stdout.clone());
    let is_tool = |word: &String| {
        sections.declarations.iter().any(|it| it.kind == Some(Kind::Executable) && it.name.value == *word)
    };
    let commands: Vec<Vec<String>> = table.commands("command").iter().map(values).collect();
    Ok(Generator {
        name: name.clone(),
        directory: document.directory_of(table.span("command").unwrap_or(&name.span)).to_owned(),
        tools: distinct(commands.iter().map(|command| command[0].clone()).filter(is_tool)),
        commands,
        environment: assignments(table.list("env"))?,
        inputs: inputs.into_iter().collect(),
        declares_inputs: !table.list("inputs").is_empty(),
        input_directories,
        after,
        templates,
        values: assignments(table.list("values"))?,
        outputs: outputs.into_iter().collect(),
        stdout,
        depfile: table.text("depfile").map(output).transpose()?,
        output_directory,
    })
}
