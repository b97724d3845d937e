//! GPU architectures: their spellings, and `only-archs`.

use indexmap::IndexSet;

use crate::span::Text;

/// What PyTorch takes a generation's name for.
const GENERATIONS: [(&str, &str); 12] = [
    ("Maxwell", "5.0;5.2+PTX"),
    ("Maxwell+Tegra", "5.3"),
    ("Pascal", "6.0;6.1+PTX"),
    ("Volta", "7.0+PTX"),
    ("Volta+Tegra", "7.2"),
    ("Turing", "7.5+PTX"),
    ("Ampere", "8.0;8.6+PTX"),
    ("Ampere+Tegra", "8.7"),
    ("Ada", "8.9+PTX"),
    ("Hopper", "9.0+PTX"),
    ("Blackwell", "10.0;10.3;12.0;12.1+PTX"),
    ("Blackwell+Tegra", "11.0"),
];

/// An item of `cuda.archs` in nvcc's spelling, or `None` if it is no architecture. PyTorch's `8.0` is machine code
/// alone, and its lists are parted by `;` or spaces.
pub(crate) fn cuda_archs(text: &str) -> Option<Vec<String>> {
    let mut archs = Vec::new();
    for word in text.split([';', ' ']).filter(|word| !word.is_empty()) {
        if let Some((_, list)) = GENERATIONS.iter().find(|(name, _)| *name == word) {
            archs.extend(cuda_archs(list)?);
        } else if let Some((major, minor)) = word.trim_end_matches("+PTX").split_once('.') {
            let name = format!("{major}{minor}");
            if minor.trim_end_matches(['a', 'f']).len() != 1 || number(&name).is_none() {
                return None;
            }
            archs.push(format!("{name}-real"));
            archs.extend(word.ends_with("+PTX").then(|| format!("{name}-virtual")));
        } else if matches!(word, "native" | "all" | "all-major") || number(name_of(word)).is_some() {
            archs.push(word.to_owned());
        } else {
            return None;
        }
    }
    (!archs.is_empty()).then_some(archs)
}

pub fn is_cuda_arch(text: &str) -> bool {
    cuda_archs(text).is_some()
}

/// `90a` of `90a-real`.
fn name_of(arch: &str) -> &str {
    arch.strip_suffix("-real").or(arch.strip_suffix("-virtual")).unwrap_or(arch)
}

/// 90 of `90a`.
fn number(name: &str) -> Option<u32> {
    let digits = name.strip_suffix(['a', 'f']).unwrap_or(name);
    let is_number = (2..=3).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_number { digits.parse().ok() } else { None }
}

/// Whether two items name a common architecture, however each is spelled.
pub(crate) fn overlap(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| cuda_archs(text).unwrap_or_default());
    one.iter().any(|arch| other.iter().any(|same| name_of(arch) == name_of(same)))
}

/// An item of `cuda.only-archs`.
pub(crate) struct Limit {
    name: String,
    number: u32,
    /// It was written `90+`.
    takes_newer: bool,
}

impl Limit {
    pub(crate) fn parse(text: &str) -> Option<Vec<Self>> {
        let takes_newer = text.ends_with('+');
        let limit = |arch: &String| {
            let name = name_of(arch);
            Some(Self { name: name.to_owned(), number: number(name)?, takes_newer })
        };
        cuda_archs(text.strip_suffix('+').unwrap_or(text))?.iter().map(limit).collect()
    }
}

/// Those of the `chosen` architectures that `only` allows. A source that needs `90a` gets it where `90` was chosen,
/// since the same GPUs run both.
pub(crate) fn narrow_cuda(chosen: &[String], only: &[Text]) -> Option<Vec<String>> {
    let limits: Vec<Limit> = only.iter().filter_map(|text| Limit::parse(&text.value)).flatten().collect();
    if chosen.is_empty() {
        return None;
    }
    let mut left = IndexSet::new();
    for arch in chosen {
        let name = name_of(arch);
        let own = number(name)?;
        let allows = |limit: &Limit| match limit.takes_newer {
            true => own >= limit.number,
            false => limit.name == name || limit.name == own.to_string(),
        };
        if limits.iter().any(allows) {
            left.insert(arch.clone());
        } else if let Some(limit) = limits.iter().find(|limit| limit.number == own) {
            left.insert(arch.replacen(name, &limit.name, 1));
        }
    }
    Some(left.into_iter().collect())
}

/// `gfx942` allows `gfx942:xnack-`.
pub(crate) fn narrow_hip(chosen: &[String], only: &[Text]) -> Option<Vec<String>> {
    if chosen.is_empty() || chosen.iter().any(|arch| arch == "native") {
        return None;
    }
    let is_allowed = |arch: &&String| {
        only.iter().any(|limit| limit.value == **arch || arch.split(':').next() == Some(limit.value.as_str()))
    };
    Some(chosen.iter().filter(is_allowed).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_become_nvccs() {
        for (text, expected) in [
            ("90a", "90a"),
            ("8.0", "80-real"),
            ("9.0a+PTX", "90a-real 90a-virtual"),
            ("7.5;10.0 12.0+PTX", "75-real 100-real 120-real 120-virtual"),
            ("Ampere", "80-real 86-real 86-virtual"),
        ] {
            assert_eq!(cuda_archs(text).unwrap().join(" "), expected);
        }
        for text in ["", "8", "8.", "8.00", "90+PTX", "sm_80", "8.0-real", "80,90", "90aa"] {
            assert_eq!(cuda_archs(text), None, "{text}");
        }
    }

    #[test]
    fn only_archs_keeps_what_was_chosen() {
        let narrowed = |chosen: &str, only: &str| {
            let only: Vec<Text> = only.split(' ').map(|value| Text { value: value.to_owned(), span: 0..0 }).collect();
            narrow_cuda(&cuda_archs(chosen).unwrap_or_default(), &only).map(|left| left.join(" "))
        };
        for (chosen, only, left) in [
            ("80 90", "90 100", "90"),
            ("8.0 9.0+PTX", "90", "90-real 90-virtual"),
            ("80 90a", "9.0", "90a"),
            ("80 90", "90a", "90a"),
            ("75 89 100f 120", "89+", "89 100f 120"),
            ("75 80", "90+", ""),
        ] {
            assert_eq!(narrowed(chosen, only).as_deref(), Some(left), "{only} of {chosen}");
        }
        assert_eq!([narrowed("", "90"), narrowed("native", "90"), narrowed("all", "90")], [None, None, None]);
    }
}
