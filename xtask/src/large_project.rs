//! A project of 1,000 libraries and 10,000 C sources, as a manifest and as a build.ninja of the same graph.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::processes::{command, output, repository};

pub(crate) const LIBRARIES: usize = 1000;
const SOURCES: usize = 10;

/// The compiler of both builds. If `STARTS` names a file, it adds the time at which it starts to compile.
const COMPILER: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
int main(int count, char **words) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  for (int i = 1; i < count; i++) {
    FILE *starts = getenv("STARTS") && !strcmp(words[i], "-MF") ? fopen(getenv("STARTS"), "a") : 0;
    if (starts) fprintf(starts, "%lld%09ld\n", (long long)now.tv_sec, now.tv_nsec), fclose(starts);
  }
  return execvp(words[0] = "gcc", words);
}"#;

pub(crate) struct LargeProject {
    pub root: PathBuf,
    opforge: PathBuf,
}

impl LargeProject {
    /// Builds it with both tools, which takes minutes the first time. It is kept under `target/`.
    pub(crate) fn prepare() -> Result<Self> {
        let root = repository().canonicalize()?.join("target/large-project");
        if !root.join("build.ninja").exists() {
            write(&root)?;
        }
        let project = Self { opforge: crate::processes::release_opforge(&root)?, root };
        output(project.opforge().arg("build"))?;
        output(&mut project.ninja())?;
        Ok(project)
    }

    pub(crate) fn opforge(&self) -> Command {
        let mut command = command(&self.opforge, &self.root);
        command.env("CC", self.root.join("tools/cc"));
        command
    }

    pub(crate) fn ninja(&self) -> Command {
        command("ninja", &self.root)
    }
}

/// Each library uses one before it, so that they form a tree.
fn write(root: &Path) -> Result {
    let mut manifest = "[defaults]\ninclude = ['include']\n".to_owned();
    let mut ninja = "builddir = out\n\
        rule cc\n command = tools/cc -O2 -fPIC -Iinclude -MD -MF $out.d -c -o $out $in\n depfile = $out.d\n deps = gcc\n\
        rule link\n command = tools/cc -shared -o $out $in\n"
        .to_owned();
    ["include", "tools"].iter().try_for_each(|folder| fs::create_dir_all(root.join(folder)))?;
    for library in 0..LIBRARIES {
        let used = library.saturating_sub(1) / 2;
        fs::create_dir_all(root.join(format!("src/l{library}")))?;
        fs::write(root.join(format!("include/l{library}.h")), format!("int f{library}_0(const char *);\n"))?;
        let mut inputs = String::new();
        for source in 0..SOURCES {
            let path = format!("src/l{library}/s{source}.c");
            let includes = format!("#include <stdio.h>\n#include <l{library}.h>\n#include <l{used}.h>\n");
            let function = format!("int f{library}_{source}(const char *s) {{ return puts(s) ? 1 : f{used}_0(s); }}\n");
            fs::write(root.join(&path), includes + &function)?;
            writeln!(ninja, "build out/l{library}_{source}.o: cc {path}")?;
            write!(inputs, " out/l{library}_{source}.o")?;
        }
        writeln!(manifest, "[library.l{library}]\nsources = ['src/l{library}/*.c']")?;
        if library > 0 {
            writeln!(manifest, "deps = ['l{used}']")?;
            write!(inputs, " out/libl{used}.so")?;
        }
        writeln!(ninja, "build out/libl{library}.so: link{inputs}")?;
    }
    fs::write(root.join("tools/cc.c"), COMPILER)?;
    output(command("gcc", root).args(["-O2", "-o", "tools/cc", "tools/cc.c"]))?;
    fs::write(root.join("opforge.toml"), manifest)?;
    Ok(fs::write(root.join("build.ninja"), ninja)?)
}
