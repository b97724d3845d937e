//! A project of many libraries with ten C sources each, as a manifest and as a build.ninja of the same graph.

use std::fmt::Write;
use std::process::Command;

use super::Bench;
use super::timing::measure;
use crate::Result;

pub(super) const LIBRARIES: usize = 1000;
const SOURCES: usize = 10;

/// A compiler that copies a real object, where only the build tools are timed.
pub(super) const STAND_IN: &str = "tools/cc";

pub(super) struct LargeProject<'a> {
    bench: &'a Bench<'a>,
    directory: &'a str,
    compiler: &'a str,
}

impl<'a> LargeProject<'a> {
    /// Writes it, and builds it with opforge.
    pub(super) fn build(bench: &'a Bench<'a>, directory: &'a str, libraries: usize, compiler: &'a str) -> Result<Self> {
        let project = Self::write(bench, directory, libraries, compiler)?;
        measure(&mut project.opforge("build"))?;
        Ok(project)
    }

    /// Each library uses one before it, so that they form a tree.
    pub(super) fn write(bench: &'a Bench<'a>, directory: &'a str, libraries: usize, compiler: &'a str) -> Result<Self> {
        let write = |path: &str, text: &str| bench.write(&format!("{directory}/{path}"), text);
        let mut manifest = "[defaults]\ninclude = ['include']\n".to_owned();
        let mut ninja = format!(
            "builddir = out\n\
             rule cc\n command = {compiler} -O2 -fPIC -Iinclude -MD -MF $out.d -o $out -c $in\n depfile = $out.d\n deps = gcc\n\
             rule link\n command = {compiler} -shared -o $out $in\n"
        );
        for library in 0..libraries {
            let (own, used) = (format!("{library:05}"), format!("{:05}", library.saturating_sub(1) / 2));
            write(&format!("include/l{own}.h"), &format!("int f{own}_0(const char *);\n"))?;
            let mut inputs = String::new();
            for source in 0..SOURCES {
                let path = format!("src/l{own}/s{source}.c");
                write(&path, &text(&own, &source.to_string(), &used))?;
                writeln!(ninja, "build out/l{own}_{source}.o: cc {path}")?;
                write!(inputs, " out/l{own}_{source}.o")?;
            }
            writeln!(manifest, "[library.l{own}]\nsources = ['src/l{own}/*.c']")?;
            if library > 0 {
                writeln!(manifest, "deps = ['l{used}']")?;
                write!(inputs, " out/libl{used}.so")?;
            }
            writeln!(ninja, "build out/libl{own}.so: link{inputs}")?;
        }
        write("opforge.toml", &manifest)?;
        write("build.ninja", &ninja)?;

        write("src/lOWNER/sZ.c", &text("OWNER", "Z", "OTHER"))?;
        for name in ["OWNER", "OTHER"] {
            write(&format!("include/l{name}.h"), &format!("int f{name}_0(const char *);\n"))?;
        }
        write("tools/cc.c", include_str!("stand_in_cc.c"))?;
        measure(&mut bench.command(directory, "gcc -O2 -fPIC -Iinclude -MD -c src/lOWNER/sZ.c -o tools/model.o"))?;
        measure(&mut bench.command(directory, "gcc -O2 -static -o tools/cc tools/cc.c"))?;
        Ok(Self { bench, directory, compiler })
    }

    pub(super) fn build_with_ninja(&self) -> Result {
        measure(&mut self.ninja()).map(drop)
    }

    pub(super) fn opforge(&self, arguments: &str) -> Command {
        let mut command = self.bench.command(self.directory, &format!("opforge {arguments}"));
        match self.compiler {
            STAND_IN => command.arg("--no-cache").env("CC", self.bench.root.join(self.directory).join(STAND_IN)),
            compiler => command.env("CC", compiler),
        };
        command
    }

    pub(super) fn ninja(&self) -> Command {
        self.bench.command(self.directory, "ninja")
    }
}

fn text(own: &str, source: &str, used: &str) -> String {
    format!(
        "#include <stdio.h>\n#include <l{own}.h>\n#include <l{used}.h>\n\
         int f{own}_{source}(const char *s) {{ return puts(s) ? 1 : f{used}_0(s); }}\n"
    )
}
