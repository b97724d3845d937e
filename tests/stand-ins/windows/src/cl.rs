//! cl, of the version that its directory names.

use std::path::Path;

use crate::command_line::CommandLine;

/// nvcc reads cl's preprocessed text, and must not find signs of clang there.
const AS_CL: &str = "clang --driver-mode=cl /U__clang__ /clang:-fuse-line-directives";
/// The toolkit's maths needs Microsoft's headers, and its generated code counts on unused variables being kept.
const UNDER_NVCC: &str = "-w /D__COMMON_FUNCTIONS_H__ /clang:-fkeep-persistent-storage-variables";

pub(crate) fn run(program: &Path, line: CommandLine) -> i32 {
    let toolset = program.iter().find_map(|part| part.to_str()?.strip_prefix("14.")).unwrap();
    if line.words().is_empty() {
        return crate::banner(&format!("C/C++ Optimizing Compiler Version 19.{toolset}"));
    }
    let line = CommandLine(line.0.replace("/sourceDependencies ", "/clang:-MD /clang:-MV /clang:-MF"));
    let more = if line.0.contains("__NVCC__") || line.0.contains("__CUDA") { UNDER_NVCC } else { "" };
    let status = line.give_to(&format!("{AS_CL} -fms-compatibility-version=19.{toolset} {more}"));
    if let Some(report) = line.value("/clang:-MF").filter(|_| status == 0) {
        std::fs::write(&report, source_dependencies(&std::fs::read_to_string(&report).unwrap())).unwrap();
    }
    status
}

/// From a rule in NMake's quoting. As cl does, it gives each path in full and in lower case.
fn source_dependencies(rule: &str) -> String {
    let words = CommandLine(rule.to_owned()).words();
    let headers = words.iter().filter(|word| *word != "\\").skip(2).map(|word| {
        let path = std::path::absolute(word.trim_matches('"')).unwrap();
        format!("\"{}\"", path.to_str().unwrap().to_lowercase().replace('\\', "\\\\"))
    });
    format!(r#"{{"Version": "1.2", "Data": {{"Includes": [{}]}}}}"#, headers.collect::<Vec<_>>().join(", "))
}
