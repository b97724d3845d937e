//! `unresolved-symbol`: a use with no provider.

use opforge_base::group;
use opforge_base::symbols::without_arguments;

use super::Users;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::exports::is_left_to_loader;
use crate::layout::{Abi, Kind};
use crate::names::{is_mangled, last_identifier, may_come_from_toolchain, qualified, readable};
use crate::resolution::{Bound, Resolution, Site, Use};

/// A forgotten library leaves hundreds, which say no more than the first few.
const MOST: usize = 40;

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let missing = resolution.uses.iter().filter_map(|found| {
        let Bound::Missing(elsewhere) = &found.binding else { return None };
        let excused = found.reference.weak || is_left_to_loader(resolution, found);
        let outside = &resolution.outside[found.unit];
        let is_missing = match found.symbols.is_some_and(|symbols| symbols.scanned) {
            true => !found.reference.device && (outside.plain || !elsewhere.is_empty()),
            // Otherwise the linker may know more, and its own error is reported instead.
            false => outside.complete && !may_come_from_toolchain(&found.reference.name),
        };
        (is_missing && !excused).then_some((&found.reference.name, (found, elsewhere.first())))
    });
    let groups = group(missing);
    let more = groups.len().saturating_sub(MOST);
    let describe = |uses: Vec<_>| {
        let (uses, elsewhere): (Vec<_>, Vec<Option<&Site<'_>>>) = uses.into_iter().unzip();
        let users = Users { resolution, uses };
        let first = users.first();
        // A scan cannot read the libraries outside the project, so it is sure only of a definition that it has seen.
        let is_seen = resolution.outside[first.unit].plain && elsewhere[0].is_some_and(|site| site.definition.certain);
        describe(&users, elsewhere[0]).guess_unless(is_seen || first.symbols.is_none_or(|symbols| !symbols.scanned))
    };
    let mut diagnostics: Vec<Diagnostic> = groups.into_values().take(MOST).map(describe).collect();
    if let (Some(last), 1..) = (diagnostics.last_mut(), more) {
        last.notes.push(format!("{more} more symbols are unresolved"));
    }
    diagnostics
}

/// Whether anything is used that a library which the plan has not seen could define.
pub(crate) fn has_unbound(resolution: &Resolution<'_>) -> bool {
    resolution.uses.iter().any(|found| {
        let (name, outside) = (&found.reference.name, &resolution.outside[found.unit]);
        let is_given = outside.defines(name) || is_left_to_loader(resolution, found) || may_come_from_toolchain(name);
        matches!(found.binding, Bound::Missing(_)) && !outside.bystander && !is_given
    })
}

fn describe(users: &Users<'_, '_>, elsewhere: Option<&Site<'_>>) -> Diagnostic {
    let resolution = users.resolution;
    let (symbol, first) = (users.symbol(), users.first());
    let user = resolution.node(first.unit);
    let table = user.declaration();
    let (clause, help) = match elsewhere.map(|site| (site, resolution.node(site.unit))) {
        _ if first.symbols.is_none() => {
            let message = format!("the executable `{}` has no `main`", resolution.name(first.unit));
            return users.diagnostic(
                Code::UnresolvedSymbol,
                Severity::Error,
                message,
                format!("add the source that defines it to {table}"),
                &[],
            );
        }
        Some((site, node)) => {
            let part_node = resolution.part(site.unit, site.member).node;
            let part = &resolution.layout.nodes[part_node];
            let holder = if node.kind == Kind::Shared && part.kind != Kind::Static { node } else { part };
            let users_nodes = &resolution.structure.units[first.unit].owners;
            let is_its_host = resolution.layout.closure([part_node]).iter().any(|node| users_nodes.contains(node));
            match holder.kind {
                // Depending on it would give each user a copy of its state.
                Kind::Static | Kind::Object if is_its_host => (
                    format!("`{}` defines, but only inside `{}`", holder.name, node.name),
                    format!("make `{}` a shared library, by removing its `kind`", holder.name),
                ),
                Kind::Executable | Kind::Module => (
                    format!("only `{}` defines, and nothing can link to that", holder.name),
                    format!("move it out of {} and into a library", site.symbols.source),
                ),
                _ => (format!("`{}` defines out of reach", holder.name), user.advise("deps", holder.declared_name())),
            }
        }
        None => (
            "nothing that is linked defines".to_owned(),
            other_string_abi(resolution, first)
                .or_else(|| near_miss(resolution, &first.reference.name))
                .unwrap_or_else(|| {
                    let help =
                        format!("define it, or name the library that has it in the `deps` or `link-flags` of {table}");
                    let is_module = resolution.node(first.unit).kind == Kind::Module;
                    match is_module && resolution.layout.abi == Abi::Linux {
                        true => format!("{help}; if the program that loads the module has it, list it in `undefined`"),
                        false => help,
                    }
                }),
        ),
    };
    users.diagnostic(
        Code::UnresolvedSymbol,
        Severity::Error,
        format!("{} `{symbol}`, which {clause}", users.subject()),
        help,
        &[],
    )
}

/// The same function, compiled for the other of libstdc++'s two layouts of `std::string` and `std::list`.
fn other_string_abi(resolution: &Resolution<'_>, found: &Use<'_>) -> Option<String> {
    let name = &found.reference.name;
    let is_new = |name: &str| name.contains("cxx11");
    let wanted = qualified(name);
    let last = last_identifier(&wanted);
    // Without the tag and the namespace, the two demangle alike but for the short name of the old string.
    let signature = |name: &str| {
        let text = readable(name).replace("__cxx11::", "").replace(' ', "");
        text.replace("std::basic_string<char,std::char_traits<char>,std::allocator<char>>", "std::string")
    };
    let prebuilt = resolution.outside[found.unit].libraries.iter().flat_map(|names| names.iter());
    let own = resolution.objects.iter().flatten().flat_map(|symbols| &symbols.definitions).map(|it| &it.name);
    let mut likely = prebuilt.chain(own).filter(|other| is_new(other) != is_new(name) && other.contains(last));
    if !name.starts_with("_Z") || !likely.any(|other| signature(other) == signature(name)) {
        return None;
    }
    let define = format!("_GLIBCXX_USE_CXX11_ABI={}", u8::from(!is_new(name)));
    let advice = resolution.node(found.unit).advise("defines", &define);
    Some(format!("its library was built with libstdc++'s other string ABI: {advice}"))
}

/// A definition in a library that nothing links, or one with the same name and another signature or linkage.
fn near_miss(resolution: &Resolution<'_>, name: &str) -> Option<String> {
    let wanted = qualified(name);
    let last = last_identifier(&wanted);
    let nodes = resolution.layout.nodes.iter().zip(resolution.objects);
    let objects = nodes.flat_map(|(node, objects)| objects.iter().map(move |symbols| (node, symbols)));
    let definitions = objects.flat_map(|(node, symbols)| {
        symbols.definitions.iter().map(move |definition| (node, symbols, &definition.name))
    });
    let mut likely = definitions.filter(|(_, _, other)| other.contains(last));
    let same_name = likely.clone().find(|(_, _, other)| qualified(other) == wanted || *other == last);
    let Some((node, symbols, other)) = same_name else {
        let template = Some(without_arguments(&wanted)).filter(|template| *template != wanted)?;
        let (_, symbols, other) = likely.find(|(_, _, other)| without_arguments(&qualified(other)) == template)?;
        return Some(format!(
            "{} instantiates `{}`: instantiate `{wanted}` there too",
            symbols.source,
            qualified(other)
        ));
    };
    Some(match other {
        _ if other == name => format!("`{0}` defines it: add \"{0}\" to `deps`", node.declared_name()),
        _ if is_mangled(other) == is_mangled(name) => {
            format!("{} defines `{}`: make the declaration agree with it", symbols.source, readable(other))
        }
        _ => format!(
            "{} defines it with {} linkage: declare it `extern \"C\"` on both sides",
            symbols.source,
            if is_mangled(other) { "C++" } else { "C" }
        ),
    })
}
