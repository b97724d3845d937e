//! `crt-mismatch`: code that is loaded together must share one of Microsoft's C runtimes.

use opforge_base::{NodeId, group};
use opforge_linkage::{Code, Diagnostic, Severity};
use opforge_toolchains::{Abi, Crt, Language, crt_of_flag};

use crate::workspace::Workspace;

pub(super) fn mismatches(workspace: &Workspace) -> Vec<Diagnostic> {
    if workspace.target.abi != Abi::Msvc {
        return Vec::new();
    }
    let targets = &workspace.project.targets;
    let name = |node: NodeId| targets[node].family.as_ref().unwrap_or(&targets[node].name).as_str();
    let crt = |node: NodeId| workspace.options[node].crt;
    let syntax = |node: NodeId| workspace.layout.nodes[node].syntax();
    let chosen_at = |node: NodeId| {
        workspace.place(targets[node].settings.crt.as_ref().map_or(&targets[node].span, |crt| &crt.span))
    };
    let error = |message, help: String| Diagnostic::new(Code::CrtMismatch, Severity::Error, message, help);
    let compiles = |node: &NodeId| !targets[*node].sources.is_empty();

    let mut diagnostics = Vec::new();
    let declarations = group(targets.keys().map(|node| (name(node), node)));
    for members in declarations.into_values().filter(|members| compiles(&members[0])) {
        let node = members[0];
        let (own, settings) = (crt(node), &targets[node].settings);
        let placed = settings.flags.iter().map(|flag| (&flag.value, &flag.span));
        let others = settings.sycl.flags.iter().chain(&settings.cuda.flags).map(|flag| (flag, &targets[node].span));
        for (flag, span) in placed.chain(others) {
            if let Some(other) = crt_of_flag(flag).filter(|other| *other != own) {
                let message =
                    format!("`{}` is built with {own}, and its flag `{flag}` chooses another C runtime", name(node));
                let crt = syntax(node).key_under("defaults", "crt", &format!("\"{}\"", setting(other)));
                let help = format!("remove the flag, and set {crt}, which reaches every compiler");
                diagnostics.push(error(message, help).libraries([name(node)]).at(workspace.place(span)));
            }
        }

        if !own.dynamic && members.iter().any(|&member| workspace.has(member, Language::Sycl)) {
            let message =
                format!("`{}` is built with {own}, and SYCL works only with the dynamic C runtime", name(node));
            diagnostics.push(
                error(message, format!("set {}", syntax(node).key("crt", "\"dynamic\"")))
                    .libraries([name(node)])
                    .at(chosen_at(node)),
            );
        }
    }
    if targets.keys().all(|node| crt(node) == crt(NodeId::default())) {
        return diagnostics;
    }
    let mut pairs = indexmap::IndexMap::<(NodeId, String), Vec<NodeId>>::new();
    for node in targets.keys().filter(|node| compiles(node) || workspace.layout.nodes[*node].kind.is_linked()) {
        let mut used = workspace.layout.closure([node]).into_iter().filter(compiles);
        if let Some(first) = used.next()
            && let Some(other) = used.find(|&other| crt(other) != crt(first))
        {
            pairs.entry((other, crt(first).to_string())).or_default().push(first);
        }
    }
    for ((other, flag), users) in pairs {
        let users: Vec<&str> = users.iter().map(|&user| name(user)).collect();
        let message = format!(
            "`{}` is built with {}, and is linked with {}, built with {flag}",
            name(other),
            crt(other),
            opforge_linkage::list(&users)
        );
        let help = format!(
            "set `crt` once, under {}: memory and files cannot pass between two runtimes",
            syntax(other).table("defaults")
        );
        diagnostics.push(error(message, help).libraries(users.into_iter().chain([name(other)])).at(chosen_at(other)));
    }
    diagnostics
}

fn setting(crt: Crt) -> String {
    crt.to_string().trim_start_matches('/').to_owned()
}
