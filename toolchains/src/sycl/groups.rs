//! Which objects of a device link must be linked together.

use opforge_base::group;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

/// Divides the objects into groups that share no device code. `listings` has what `llvm-nm -m -g` prints of each.
///
/// Each image holds its own copy of the inline functions and constants that it uses, so those join nothing. Kernels and
/// variables do, as does whatever one object defines for another.
pub fn link_groups(listings: &[String]) -> Vec<Vec<usize>> {
    let mut sets = UnionFind::new(listings.len());
    let mut has_kernel = vec![false; listings.len()];
    let mut definitions = FxHashMap::<&str, (usize, bool)>::default();
    for (object, listing) in listings.iter().enumerate() {
        for (name, line) in symbols(listing).filter(|(_, line)| !line.contains("(undefined)")) {
            let is_code = line.contains(",CODE)");
            let is_kernel = is_code && (name.starts_with("_ZTS") || name.contains("__sycl_kernel_"));
            let is_copy = line.contains(") weak ") && !is_kernel && (is_code || line.contains(",RODATA)"));
            has_kernel[object] |= is_kernel;
            let (first, is_first_copy) = *definitions.entry(name).or_insert((object, is_copy));
            if !is_copy || !is_first_copy {
                sets.union(first, object);
            }
        }
    }
    for (object, listing) in listings.iter().enumerate() {
        for (name, _) in symbols(listing).filter(|(_, line)| line.contains("(undefined)")) {
            if let Some(&(provider, _)) = definitions.get(name) {
                sets.union(provider, object);
            }
        }
    }

    let groups = group((0..listings.len()).map(|object| (sets.find(object), object)));
    // Alone, a group with no kernel would make an empty image that the whole link does not have.
    let (mut groups, others): (Vec<_>, Vec<_>) =
        groups.into_values().partition(|group| group.iter().any(|&object| has_kernel[object]));
    match groups.first_mut() {
        Some(first) => first.extend(others.concat()),
        None => groups.push(others.concat()),
    }
    groups[0].sort_unstable();
    groups
}

/// Each name, with its line.
fn symbols(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.lines().filter_map(|line| Some((line.split_once(" external ")?.1, line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(symbols: &str) -> String {
        let line = |symbol: &str| match symbol.split_once(':').unwrap() {
            ("kernel", name) => format!("---------------- (LTO,CODE) weak external _ZTS{name}\n"),
            ("inline", name) => format!("---------------- (LTO,CODE) weak external {name}\n"),
            ("function", name) => format!("---------------- (LTO,CODE) external {name}\n"),
            ("constant", name) => format!("---------------- (LTO,RODATA) weak external {name}\n"),
            ("variable", name) => format!("---------------- (LTO,DATA) weak external {name}\n"),
            (_, name) => format!("                 (undefined) external {name}\n"),
        };
        symbols.split_whitespace().map(line).collect()
    }

    #[test]
    fn objects_are_joined_only_by_what_they_share() {
        let table: &[(&[&str], &[&[usize]])] = &[
            (&["kernel:A inline:f constant:c uses:sin", "kernel:B inline:f constant:c uses:sin"], &[&[0], &[1]]),
            (&["kernel:A uses:f", "kernel:B", "kernel:C function:f"], &[&[0, 2], &[1]]),
            (&["kernel:A uses:f", "kernel:B uses:f", "function:f uses:g", "kernel:C function:g"], &[&[0, 1, 2, 3]]),
            (&["kernel:A variable:v", "kernel:B variable:v"], &[&[0, 1]]),
            (&["kernel:A kernel:Both", "kernel:B kernel:Both"], &[&[0, 1]]),
            (&["kernel:A inline:f", "kernel:B function:f"], &[&[0, 1]]),
            (&["", "kernel:A", "function:f", "kernel:B"], &[&[0, 1, 2], &[3]]),
            (&["", "function:f"], &[&[0, 1]]),
        ];
        for (objects, groups) in table {
            let listings: Vec<String> = objects.iter().map(|symbols| object(symbols)).collect();
            assert_eq!(link_groups(&listings), *groups, "{objects:?}");
        }
    }
}
