//! What a check could not see, or could not trust.

use opforge_linkage::list;
use opforge_planner::diagnostic::{Diagnostic, Severity};

use crate::evidence::Evidence;
use crate::objects::Object;
use crate::project::{Compile, CrossConfiguration};
use crate::{hazards, some};

/// Enough of CMake's messages for its first error.
const LINES_OF_CMAKE: usize = 8;

pub(crate) fn find(evidence: &Evidence<'_>) -> Vec<Diagnostic> {
    let project = evidence.project;
    let remark = |severity, message: String, help: &str| Diagnostic::new(severity, "scan", message, help);
    let mut gaps = Vec::new();
    if let CrossConfiguration::Failed(output) = &project.cross_configuration {
        let message = format!("CMake could not configure the project for {}", evidence.target.triple());
        let help = "what the CMake files do only on Windows is not known, so some findings are guesses; turn off the \
                    option that needs a package for Windows, or fail on this with `--deny scan`";
        let mut gap = remark(Severity::Warning, message, help);
        let lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
        gap.notes = lines.take(LINES_OF_CMAKE).map(str::to_owned).collect();
        gaps.push(gap);
    }
    let is_awaited = |compile: &Compile| project.generated.contains(&compile.source) && !compile.source.exists();
    let unscanned = project.compiles.iter().zip(&evidence.indices).filter_map(|(compile, index)| {
        let reason = match index.map(|index| &evidence.scanned().scan.sources[index].failure) {
            Some(None) => return None,
            Some(Some(_)) if is_awaited(compile) => "it is not generated yet",
            Some(Some(failure)) => &failure.message,
            None if Some(&compile.source) == compile.object.as_ref() => "nothing shows what it is compiled from",
            None if compile.compiler.is_empty() => {
                "no compiler's command line could be found in the command that compiles it"
            }
            None => "it is not C, C++, SYCL, CUDA or HIP",
        };
        Some(format!("{}: {reason}", project.shown(&compile.source)))
    });
    let unscanned: Vec<String> = unscanned.collect();
    if !unscanned.is_empty() {
        let blind = (0..project.compiles.len()).filter(|&compile| evidence.is_blind(compile)).count();
        let message = format!("{} of {} could not be scanned", unscanned.len(), some(project.compiles.len(), "source"));
        let help = match blind {
            0 => "their objects were read instead, which show what they use but not their macros".to_owned(),
            _ => format!(
                "NOTHING is known of {blind} of them: build them and check again, or fail on this with `--deny scan`"
            ),
        };
        // That is normal before the first build of a project with a generated source.
        let is_expected = project.compiles.iter().filter(|compile| is_awaited(compile)).count() == unscanned.len();
        let mut gap = remark(if is_expected { Severity::Note } else { Severity::Warning }, message, &help);
        gap.notes = hazards::bounded(unscanned);
        gaps.push(gap);
    }
    gaps.extend(evidence.scanned().missing_headers("generate or install them first"));

    let sources = project.compiles.iter().map(|compile| project.shown(&compile.source)).zip(&evidence.objects);
    let stale: Vec<&str> =
        sources.clone().filter(|(_, it)| matches!(it, Object::Stale)).map(|(source, _)| source).collect();
    if !stale.is_empty() {
        let message = format!("{} out of date, and not read: {}", some(stale.len(), "object"), list(stale));
        gaps.push(remark(Severity::Note, message, "their sources were scanned instead; build first for exact results"));
    }
    let mut unreadable =
        sources.filter_map(|(source, it)| if let Object::Unreadable(why) = it { Some((source, why)) } else { None });
    if let Some((source, reason)) = unreadable.next() {
        let message =
            format!("{} could not be read, such as that of {source}: {reason}", some(1 + unreadable.count(), "object"));
        gaps.push(remark(Severity::Warning, message, "their sources were scanned instead"));
    }
    if let Some(file) = &project.reconfigure_for {
        let message = format!("{} has changed since the build was configured", project.shown(file));
        gaps.push(remark(
            Severity::Warning,
            message,
            "configure or build again first: this check is of the build as it was",
        ));
    }
    if let Some(name) = &project.configuration {
        gaps.push(remark(
            Severity::Note,
            format!("this is the configuration {name}"),
            "`--profile NAME` chooses another",
        ));
    }
    gaps
}
