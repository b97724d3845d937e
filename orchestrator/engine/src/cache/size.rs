//! Sizes as people write them.

/// Bytes, from a number and a unit. Units count in 1024s, as memory does.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_uppercase();
    let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit);
    let bytes = number.parse::<f64>().ok().zip(power).map(|(number, power)| number * 1024f64.powi(power as i32));
    // `16` is a slip for `16G`, and would silently run one action at a time, or empty the cache.
    let bytes = bytes.map(|bytes| bytes as u64).filter(|&bytes| bytes >= 1 << 20);
    bytes.ok_or_else(|| "write a size of at least 1M, such as 12G or 500M".to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_take_a_unit() {
        let sizes = ["12G", "1.5gb", "500 MiB", "2097152"].map(super::parse_size);
        assert_eq!(sizes, [12 << 30, 3 << 29, 500 << 20, 2 << 20].map(Ok));
        assert!(["16", "G", "-1G", "4X", ""].iter().all(|text| super::parse_size(text).is_err()));
    }
}
