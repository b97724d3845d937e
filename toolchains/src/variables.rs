//! The variables that name tools and flags, by the conventions of the cc crate, so that one environment serves both.
//!
//! cc answers only by running the compiler, which a configure with nothing new to learn must not do.

use opforge_base::Target;

use crate::Error;
use crate::command_line::split_variable;

/// The spellings of `variable` for a target, from the most particular to the plain one.
pub(crate) fn spellings(target: Target, variable: &str) -> [String; 4] {
    let triple = target.triple();
    let kind = if target == Target::host() { "HOST" } else { "TARGET" };
    [
        format!("{variable}_{triple}"),
        format!("{variable}_{}", triple.replace('-', "_")),
        format!("{kind}_{variable}"),
        variable.to_owned(),
    ]
}

/// Those spellings that are set, with their values.
fn values(target: Target, variable: &str, read: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    let set = spellings(target, variable).into_iter().filter_map(|name| read(&name).map(|value| (name, value)));
    set.filter(|(_, value)| !value.trim().is_empty()).collect()
}

/// The most particular spelling that is set, and its value.
pub(crate) fn tool_variable(target: Target, variable: &str) -> Option<(String, String)> {
    values(target, variable, opforge_base::env::var).into_iter().next()
}

/// The flags of every spelling. Those of the most particular come last, and so win.
pub(crate) fn flags_variable(target: Target, variable: &str) -> Result<Vec<String>, Error> {
    joined(values(target, variable, opforge_base::env::var))
}

fn joined(values: Vec<(String, String)>) -> Result<Vec<String>, Error> {
    let mut flags = Vec::new();
    for (name, value) in values.iter().rev() {
        flags.extend(split(name, value)?);
    }
    Ok(flags)
}

pub(crate) fn split(name: &str, value: &str) -> Result<Vec<String>, Error> {
    split_variable(value)
        .ok_or_else(|| Error::new(format!("{name} has a quote that is never closed"), format!("correct {name}")))
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn the_cc_crate_takes_the_same_compiler_and_flags_from_an_environment() {
        let names = ["*", "HOST_*", "TARGET_*", "*_x86_64_unknown_linux_gnu", "*_x86_64-unknown-linux-gnu"];
        let names = [&names[..], &["*_aarch64_unknown_linux_gnu", "*_aarch64-unknown-linux-gnu"]].concat();
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..16 {
            let mut environment =
                vec![("CC".to_owned(), "/absent/plain".to_owned()), ("CRATE_CC_NO_DEFAULTS".into(), "1".into())];
            for (index, name) in names.iter().enumerate().filter(|_| random.bool()) {
                environment.push((name.replace('*', "CFLAGS"), format!("-DA{index} -DB{index}")));
                environment.extend((index > 0).then(|| (name.replace('*', "CC"), format!("/absent/cc{index}"))));
            }
            let triple = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"][round % 2];
            let mut build = cc::Build::new();
            build.set_envs_snapshot(environment.clone());
            build.target(triple).host(&Target::host().triple()).opt_level(0).debug(false).warnings(false);
            let theirs = build.cargo_metadata(false).cargo_warnings(false).try_get_compiler().unwrap();
            let their_flags =
                theirs.args().iter().filter_map(|flag| flag.to_str()).filter(|flag| flag.starts_with("-D"));

            let read = |name: &str| environment.iter().find(|(own, _)| own == name).map(|(_, value)| value.clone());
            let target = Target::parse(triple).unwrap();
            assert_eq!(values(target, "CC", read)[0].1, theirs.path().to_str().unwrap());
            assert_eq!(joined(values(target, "CFLAGS", read)).unwrap(), their_flags.collect::<Vec<_>>());
        }
    }
}
