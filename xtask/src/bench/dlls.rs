//! Links DLLs that form one cycle, against a process for each import library and each link.

use std::fmt::Write;
use std::fs;

use super::Bench;
use super::timing::{measure, seconds, take_turns};
use crate::Result;

const DLLS: usize = 200;

pub(super) fn run(bench: &Bench<'_>) -> Result {
    // The system's libraries are those that opforge and CMake link by default.
    let mut ninja = "rule cc\n command = clang-cl /nologo /O2 /MD /c $in /Fo$out\n\
        rule lib\n command = llvm-lib /nologo /machine:x64 /def:$in /out:$out\n\
        rule link\n command = lld-link /nologo /dll /noimplib /def:defs/op$op.def /out:$out $in \
        kernel32.lib user32.lib gdi32.lib winspool.lib shell32.lib ole32.lib oleaut32.lib uuid.lib comdlg32.lib advapi32.lib\n"
        .to_owned();
    for op in 0..DLLS {
        let next = (op + 1) % DLLS;
        let source = format!("int f{next}(int);\nint f{op}(int n) {{ return n ? f{next}(n - 1) + 1 : 0; }}\n");
        bench.write(&format!("ops/op{op}.c"), source)?;
        bench.write(&format!("defs/op{op}.def"), format!("LIBRARY op{op}.dll\nEXPORTS\n f{op}\n"))?;
        writeln!(ninja, "build obj/op{op}.obj: cc ops/op{op}.c\nbuild theirs/op{op}.lib: lib defs/op{op}.def")?;
        writeln!(ninja, "build theirs/op{op}.dll: link obj/op{op}.obj theirs/op{next}.lib\n op = {op}")?;
    }
    bench.write("build.ninja", ninja)?;
    bench.write("opforge.toml", "library.ops = { sources = 'ops/*.c', each = '{stem}' }")?;
    let ours = "opforge build --target x86_64-pc-windows-msvc --build-dir ours";
    let both = || [bench.command("", ours), bench.ninja("", "")];
    both().iter_mut().try_for_each(|command| measure(command).map(drop))?;
    let made = ["ours/bin", "ours/lib", "ours/link", "ours/.opforge/plans", "ours/.opforge/symbols", "theirs"];
    let unlink = |_| Ok(made.iter().try_for_each(|directory| fs::remove_dir_all(bench.root.join(directory)))?);
    let linked = take_turns(both(), [&format!("0 compiles and {DLLS} links"), "[400/400]"], 3, unlink)?;
    bench.judge("link, objects ready", "s", seconds(&linked), 1.5);
    Ok(())
}
