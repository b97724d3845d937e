//! Seeded damage to source text.

/// SplitMix64.
pub(crate) struct Random(pub u64);

impl Random {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) % bound.max(1) as u64) as usize
    }
}

const PIECES: &str = "(`)`{`}`[`]`<`>`>>`<<<`>>>`::`;`,`...`*`&`&&`~`=`:`?`.`->`\"`'`\\\n`/*`R\"(`#`##`\n#if `\n#else\n`\
    \n#endif\n`\n#elif `\n#define `\n#define M(a, ...) `\n#include `\n#include __FILE__\n`\n#pragma `\n#undef ` M( `\
    __VA_ARGS__ `__VA_OPT__(`defined `_Pragma(`__has_include(`template <`template <> `template <class... T> `template `\
    typename `class `struct `enum `union `namespace `using `typedef `operator`friend `virtual `extern \"C\" `extern `\
    static `inline `const `auto `decltype(`new `delete `this`if (`else `for (`do `case `try `catch (`return `requires `\
    sizeof `[&]`[[`__attribute__((`.parallel_for<`T `A::`A<A>`0x`1e`\u{feff}`\0";

/// A few edits of `text`, some of which take from `other`.
pub(crate) fn mutate(text: &[u8], other: &[u8], random: &mut Random) -> Vec<u8> {
    let pieces: Vec<&str> = PIECES.split('`').collect();
    let mut text = text.to_vec();
    for _ in 0..1 << random.below(8) {
        let at = random.below(text.len() + 1);
        let longest = 1 << random.below(8);
        let end = text.len().min(at + random.below(longest));
        let from = random.below(other.len());
        let (range, new) = match random.below(64) {
            0 => (at..text.len(), Vec::new()),
            1 => (at..at, text[at..end].repeat(random.below(400))),
            2..8 => (at..end, vec![random.below(256) as u8]),
            8..20 => (at..end, Vec::new()),
            20..30 => (at..at, other[from..other.len().min(from + random.below(200))].to_vec()),
            30..34 => (at..at, text[at..end].to_vec()),
            _ => (at..at, pieces[random.below(pieces.len())].into()),
        };
        text.splice(range, new);
    }
    text
}
