//! Kubernetes quantities, such as `128Mi`.

/// A quantity's suffixes. Without one it is a plain number, perhaps with an exponent.
const UNITS: [(&str, f64); 13] = [
    ("Ki", (1u64 << 10) as f64),
    ("Mi", (1u64 << 20) as f64),
    ("Gi", (1u64 << 30) as f64),
    ("Ti", (1u64 << 40) as f64),
    ("Pi", (1u64 << 50) as f64),
    ("Ei", (1u64 << 60) as f64),
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("P", 1e15),
    ("E", 1e18),
];

/// Nothing if it is not a quantity.
pub fn bytes(quantity: &str) -> Option<u64> {
    for (suffix, factor) in UNITS {
        if let Some(number) = quantity.strip_suffix(suffix) {
            return scaled(number, factor);
        }
    }
    scaled(quantity, 1.0)
}

fn scaled(number: &str, factor: f64) -> Option<u64> {
    let number = number.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0)?;
    Some((number * factor).round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_quantity_is_read() {
        let cases = [
            ("128Mi", Some(128 << 20)),
            ("1.5Gi", Some(3 << 29)),
            ("500M", Some(500_000_000)),
            ("129e6", Some(129_000_000)),
            ("1288490188800m", Some(1_288_490_189)),
            ("4096", Some(4096)),
            ("lots", None),
            ("-1Gi", None),
            ("inf", None),
        ];
        for (quantity, expected) in cases {
            assert_eq!(bytes(quantity), expected, "{quantity}");
        }
    }
}
