//! `kind = "python"`: a module that Python imports.

use opforge_base::reach;

use crate::declaration::Declaration;
use crate::problem::Problem;
use crate::project::{Kind, PythonModule};
use crate::sections::Sections;
use crate::span::Text;
use crate::table::Table;
use crate::value::Checked;

pub(crate) fn is_module(table: &Table) -> bool {
    table.text("kind").is_some_and(|kind| kind.value == "python")
}

pub(crate) fn module(table: &Table) -> Option<PythonModule> {
    let text = |key| table.text(key).filter(|text| !text.value.is_empty()).cloned();
    is_module(table).then(|| PythonModule { package: text("package"), abi3: text("abi3") })
}

pub(crate) fn check(table: &Table) -> Result<(), Problem> {
    let Some(PythonModule { package, abi3 }) = module(table) else { return Ok(()) };
    let is_identifier = |part: &str| {
        part.starts_with(|first: char| !first.is_numeric()) && part.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    if let Some(Text { value, span }) = package.filter(|package| !package.value.split('.').all(is_identifier)) {
        return Err(Problem::at(&span, format!("`{value}` cannot name a Python package"))
            .help("write it as `import` takes it, such as \"my_ops.kernels\""));
    }
    let is_version = |text: &str| text.strip_prefix("3.").and_then(|minor| minor.parse::<u8>().ok()) >= Some(2);
    if let Some(Text { value, span }) = abi3.filter(|abi3| !is_version(&abi3.value)) {
        return Err(Problem::at(&span, format!("`{value}` is not a version of Python's stable ABI"))
            .help("write the oldest Python that should import it, such as \"3.10\""));
    }
    Ok(())
}

/// Makes each module depend on an import of Python: the manifest's, if it has exactly one that does not embed it.
pub(crate) fn add_imports(sections: &mut Sections) {
    for index in 0..sections.declarations.len() {
        let module = &sections.declarations[index];
        if !is_module(&module.table) || reaches_python(sections, module) {
            continue;
        }
        let span = module.table.span("kind").unwrap_or(&module.name.span).clone();
        let all = &mut sections.declarations;
        let declared: Vec<_> = all.iter().filter(|it| is_import(it) && it.table.list("libs").is_empty()).collect();
        let name = match declared[..] {
            [only] => only.name.value.clone(),
            _ => {
                let mut name = "python".to_owned();
                while all.iter().any(|it| it.name.value == name) {
                    name.push('_');
                }
                let mut table = Table::default();
                table.insert("toolkit", Checked::Text(Text { value: "python".to_owned(), span: span.clone() }), &span);
                all.push(Declaration::new(Text { value: name.clone(), span: span.clone() }, Some(Kind::Import), table));
                name
            }
        };
        all[index].table.append("deps", vec![Text { value: name, span }]);
    }
}

fn is_import(declaration: &Declaration) -> bool {
    declaration.table.text("toolkit").is_some_and(|toolkit| toolkit.value == "python")
}

/// Whether the headers of an import of Python come to `module`.
fn reaches_python(sections: &Sections, module: &Declaration) -> bool {
    let declared = |name: &str| sections.declarations.iter().find(|it| it.name.value == name);
    let public = |name| declared(name).into_iter().flat_map(|it| it.table.list("public.deps")).map(|it| &*it.value);
    let names = reach(sections.deps_of(module).map(|(text, _)| &*text.value), public);
    names.into_iter().filter_map(declared).any(is_import)
}
