//! Versions, as headers give them and as pkg-config orders them.

use std::cmp::Ordering;

/// The value of the first `#define` of `name` that is a number.
pub(super) fn defined(header: &str, name: &str) -> Option<u64> {
    header.lines().filter(|line| line.contains(name)).find_map(|line| {
        let mut words = line.trim_start().strip_prefix('#')?.split_whitespace();
        (words.next()? == "define" && words.next()? == name).then(|| words.next()?.parse().ok())?
    })
}

/// From the macros of its first number, which it must have, and of the others.
pub(super) fn of_macros(header: &str, [major, minor, patch]: [&str; 3]) -> Option<String> {
    let [minor, patch] = [minor, patch].map(|name| defined(header, name).unwrap_or(0));
    Some(format!("{}.{minor}.{patch}", defined(header, major)?))
}

/// By their numbers, of which a missing one is 0.
pub(super) fn compare(one: &str, other: &str) -> Ordering {
    let numbers = |text: &str| {
        let mut numbers: Vec<u64> =
            text.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect();
        numbers.truncate(numbers.iter().rposition(|&number| number != 0).map_or(0, |last| last + 1));
        numbers
    };
    numbers(one).cmp(&numbers(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_numbers() {
        assert!(compare("6.10", "6.9.1").is_gt() && compare("6.2.0", "6.2").is_eq() && compare("", "1").is_lt());
        let header = "// #define A 9\r\n#define A_MORE 8\r\n #  define A\t6 /* major */\r\n#define B 4\r\n";
        assert_eq!(of_macros(header, ["A", "B", "C"]).as_deref(), Some("6.4.0"));
        assert_eq!(of_macros(header, ["C", "A", "B"]), None);
    }
}
