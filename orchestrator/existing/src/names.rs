//! Tells when a scan and an object, or two manglings, mean the same symbol.

use opforge_base::symbols::without_arguments;
use opforge_linkage::{qualified, readable, scanned_name};
use opforge_scan::may_be_one_signature;
use rustc_hash::FxHashMap;

/// A symbol as every kind of evidence can spell it.
pub(crate) struct SymbolName {
    /// Its qualified name, without template arguments.
    pub key: String,
    /// With them, and with no spaces.
    name: String,
    /// Empty for data and for C linkage.
    signature: String,
}

impl SymbolName {
    /// From a name as a linker or [`scanned_name`] gives it.
    pub(crate) fn of(name: &str) -> Self {
        let (qualified, readable) = (qualified(name), readable(name));
        Self::new(&qualified, readable.strip_prefix(&qualified).unwrap_or_default())
    }

    pub(crate) fn new(qualified: &str, signature: &str) -> Self {
        // A scan keeps the standard library's aliases, and each platform has its own word for 64 bits.
        let signature = signature.replace("basic_", "").replace("long long", "long").replace("__int64", "long");
        Self {
            key: key(qualified),
            name: qualified.replace("long long", "long").replace("__int64", "long").replace(' ', ""),
            signature: signature.replace("uint64_t", "unsigned long").replace("int64_t", "long"),
        }
    }

    fn resembles(&self, other: &Self) -> bool {
        self.signature.is_empty()
            || other.signature.is_empty()
            || may_be_one_signature(&self.signature, &other.signature)
    }

    /// Those of `namesakes` that it may be: the ones with its parameters or, if none has them, all.
    pub(crate) fn among<'a, T>(&self, namesakes: &'a [(Self, T)]) -> (Vec<&'a (Self, T)>, bool) {
        let mut alike: Vec<_> = namesakes.iter().filter(|(other, _)| self.resembles(other)).collect();
        // Instances of one template differ in their arguments, and overloads may differ only in a type's.
        let tests: [fn(&Self, &Self) -> bool; 2] = [|a, b| a.name == b.name, |a, b| a.signature == b.signature];
        for is_same in tests {
            if alike.iter().any(|(other, _)| is_same(self, other)) {
                alike.retain(|(other, _)| is_same(self, other));
            }
        }
        if alike.is_empty() { (namesakes.iter().collect(), false) } else { (alike, true) }
    }
}

/// The name under which linkage knows a symbol that a scan found.
pub(crate) fn name_of_scanned(name: &str, signature: &str, c_linkage: bool) -> String {
    if c_linkage { name.to_owned() } else { scanned_name(name, signature) }
}

pub(crate) fn key(qualified: &str) -> String {
    without_arguments(qualified).replace(' ', "")
}

/// A vtable, type information or a thunk, as Itanium's ABI or a scan names it.
pub(crate) fn is_class_metadata(name: &str) -> bool {
    name.starts_with("_ZT") || name.starts_with("vtable for ")
}

/// Names that linkers know, by their keys.
#[derive(Default)]
pub(crate) struct SymbolTable(FxHashMap<String, Vec<(SymbolName, String)>>);

impl SymbolTable {
    pub(crate) fn add(&mut self, name: &str) {
        let symbol = SymbolName::of(name);
        self.0.entry(symbol.key.clone()).or_default().push((symbol, name.to_owned()));
    }

    /// The names that `symbol` may have, and whether it surely has them. A constructor has two.
    pub(crate) fn find(&self, symbol: &SymbolName) -> (Vec<&str>, bool) {
        let (found, is_alike) = symbol.among(self.0.get(&symbol.key).map_or(&[][..], Vec::as_slice));
        let count = |symbol: &SymbolName| without_arguments(&symbol.signature).matches(',').count();
        let found: Vec<_> = found.into_iter().filter(|(other, _)| is_alike || count(other) == count(symbol)).collect();
        let is_sure = is_alike
            && found
                .iter()
                .all(|(other, _)| (&other.name, &other.signature) == (&found[0].0.name, &found[0].0.signature));
        (found.into_iter().map(|(_, name)| name.as_str()).collect(), is_sure)
    }
}
