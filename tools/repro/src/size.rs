//! Sizes as people type them.

use memcts_fixtures::{Size, page};
use memcts_harness::Error;

const UNITS: [(&str, u32); 5] = [("", 0), ("k", 10), ("m", 20), ("g", 30), ("t", 40)];

/// Reads `2GiB`, `2g`, `2 GB`, `1.5G` or a number of bytes, and rounds up to whole pages. Units
/// count in 1024s however they are spelt, as sizes of memory do.
pub fn parse_size(text: &str) -> Result<Size, Error> {
    let refuse = |cause: &str| {
        let cure = "give a number and a unit (K, M, G or T), such as 2GiB, 2g, '2 GB' or 512M";
        Error::new(format!("the size {text:?} {cause}"), cure)
    };
    let lower = text.trim().to_lowercase();
    let is_numeric = |letter: char| letter.is_ascii_digit() || matches!(letter, '.' | '_');
    let (number, unit) = lower.split_at(
        lower
            .find(|letter| !is_numeric(letter))
            .unwrap_or(lower.len()),
    );
    let number: f64 = number
        .replace('_', "")
        .parse()
        .map_err(|_| refuse("does not start with a positive number"))?;

    let spelt = |&&(prefix, _): &&(&str, u32)| {
        let endings: &[_] = if prefix.is_empty() {
            &["", "b", "bytes"]
        } else {
            &["", "b", "i", "ib"]
        };
        unit.trim()
            .strip_prefix(prefix)
            .is_some_and(|ending| endings.contains(&ending))
    };
    let (_, shift) = UNITS
        .iter()
        .find(spelt)
        .ok_or_else(|| refuse("has an unknown unit"))?;

    // Up to here an f64 counts every byte, and no machine comes near it.
    match (number * (1u64 << shift) as f64).ceil() {
        0.0 => Err(refuse("is zero")),
        bytes if bytes > (1u64 << 53) as f64 => Err(refuse("is more than any machine has")),
        bytes => Ok(Size((bytes as usize).next_multiple_of(page()))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_is_understood() {
        for text in [
            "2GiB",
            "2g",
            "2 GB",
            " 2Gi ",
            "2048m",
            "2_097_152 KiB",
            "2147483648",
            "2.0G",
        ] {
            assert_eq!(parse_size(text), Ok(Size::TWO_GIB), "{text}");
        }
        assert_eq!(parse_size("1.5M"), Ok(Size::kib(1536)));
        assert_eq!(parse_size("1 B"), Ok(Size(page())));
    }

    #[test]
    fn each_mistake_gets_its_own_cause() {
        for (text, cause) in [
            ("", "positive number"),
            ("-1G", "positive number"),
            ("two gigs", "positive number"),
            ("1.2.3M", "positive number"),
            ("nan", "positive number"),
            ("2GiBs", "unknown unit"),
            ("2,5G", "unknown unit"),
            ("2ib", "unknown unit"),
            ("2\u{e9}", "unknown unit"),
            ("0.0g", "is zero"),
            ("99999999999999999999999999T", "more than any machine"),
        ] {
            let error = parse_size(text).unwrap_err().to_string();
            assert!(
                error.contains(cause) && error.contains("2GiB"),
                "{text}: {error}"
            );
        }
    }
}
