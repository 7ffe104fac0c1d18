//! The globs of `--target`.

use globset::{GlobBuilder, GlobMatcher};

use crate::{Error, Target};

/// No backend has this many devices.
const INDEX_LIMIT: u32 = 128;

pub(super) struct TargetGlob {
    pub text: String,
    /// Absent for plain text, which spares each nextest trial the building of a regex.
    glob: Option<GlobMatcher>,
}

impl TargetGlob {
    pub fn new(text: &str) -> Result<Self, Error> {
        let compile = || GlobBuilder::new(text).case_insensitive(true).build();
        let glob = text
            .contains(['*', '?', '[', '{', '\\'])
            .then(compile)
            .transpose();
        let glob = glob.map_err(|error| {
            Error::new(
                format!("the target {text:?} is not a valid glob: {}", error.kind()),
                "write an id or a pattern, such as 'reference:soft:0' or 'ur:*'",
            )
        })?;
        Ok(Self {
            text: text.to_owned(),
            glob: glob.map(|glob| glob.compile_matcher()),
        })
    }

    pub fn matches(&self, target: &Target) -> bool {
        self.matches_described(target.describe())
    }

    pub fn matches_described(&self, info: &memcts_reports::Target) -> bool {
        let mut names = vec![info.local_id().to_owned()];
        if let Some(uuid) = &info.uuid {
            names.extend(uuid_spellings(uuid));
        }
        if let Some(pci) = &info.pci {
            names.extend(pci_spellings(pci));
        }
        names.iter().any(|name| self.matches_text(name))
    }

    /// Whether a device of this library and backend could match, judged without loading it.
    pub fn may_match(&self, library: &str, backend: &str) -> bool {
        self.may_be_address()
            || (0..INDEX_LIMIT)
                .any(|index| self.matches_text(&format!("{library}:{backend}:{index}")))
    }

    /// Every library's and backend's name has a letter that is not a hexadecimal digit.
    fn may_be_address(&self) -> bool {
        let text = self.text.to_lowercase();
        let is_address = |part: &str| {
            let part = part.strip_prefix("gpu-").unwrap_or(part);
            part.chars()
                .all(|c| c.is_ascii_hexdigit() || !c.is_ascii_alphabetic())
        };
        match text.strip_prefix('{') {
            Some(alternatives) => alternatives.split(',').any(is_address),
            None => is_address(&text),
        }
    }

    fn matches_text(&self, name: &str) -> bool {
        match &self.glob {
            Some(glob) => glob.is_match(name),
            None => self.text.eq_ignore_ascii_case(name),
        }
    }
}

/// As we print it, as nvidia-smi does, and without dashes.
fn uuid_spellings(uuid: &str) -> [String; 3] {
    [
        uuid.to_owned(),
        format!("GPU-{uuid}"),
        uuid.replace('-', ""),
    ]
}

/// As we print it, as nvidia-smi does (a longer domain), and as lspci does (no domain).
fn pci_spellings(pci: &str) -> [String; 3] {
    let short = pci.strip_prefix("0000:").unwrap_or(pci);
    [pci.to_owned(), format!("0000{pci}"), short.to_owned()]
}

#[cfg(test)]
mod tests {
    use super::TargetGlob;

    #[test]
    fn a_pattern_rules_out_only_what_it_cannot_match() {
        for (text, library, backend, expected) in [
            ("reference:soft:0", "reference", "soft", true),
            ("reference:soft:*", "reference", "cuda", false),
            ("ur:*", "reference", "soft", false),
            ("ur:*", "ur2", "cuda", false),
            ("*:cuda:1?", "ur2", "cuda", true),
            ("*level-zero*", "ur", "level-zero-v2", true),
            ("0000:03:00.0", "ur", "hip", true),
            ("GPU-8f2a*", "reference", "cuda", true),
            ("{ur:*,03:00.0}", "reference", "cuda", true),
        ] {
            let pattern = TargetGlob::new(text).unwrap();
            assert_eq!(pattern.may_match(library, backend), expected, "{text}");
        }
    }
}
