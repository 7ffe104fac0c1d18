//! Patterns in which `*` stands for anything, and letter case plays no part. Nothing else is special,
//! because device names hold brackets.

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*').map(str::as_bytes);
    let (head, mut rest) = (pieces.next().unwrap_or_default(), text.as_bytes());
    let Some(tail) = pieces.next_back() else {
        return rest.eq_ignore_ascii_case(head);
    };
    if rest.len() < head.len() + tail.len() {
        return false;
    }
    let tail_start = rest.len() - tail.len();
    if !rest[..head.len()].eq_ignore_ascii_case(head)
        || !rest[tail_start..].eq_ignore_ascii_case(tail)
    {
        return false;
    }
    rest = &rest[head.len()..tail_start];
    pieces.filter(|piece| !piece.is_empty()).all(|piece| {
        let found = rest
            .windows(piece.len())
            .position(|window| window.eq_ignore_ascii_case(piece));
        found
            .map(|start| rest = &rest[start + piece.len()..])
            .is_some()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_star_is_special() {
        for (pattern, text, matches) in [
            ("a*a", "a", false),
            ("a*a", "aa", true),
            ("*b*b*", "ab", false),
            ("a**c*e", "abcde", true),
            ("*", "", true),
            ("ab", "abc", false),
            ("intel* [0x56a0]", "Intel(R) Graphics [0x56A0]", true),
            ("[ab]", "a", false),
        ] {
            assert_eq!(
                super::matches(pattern, text),
                matches,
                "{pattern:?} on {text:?}"
            );
        }
    }
}
