//! The releases whose ABI we know.

use std::{fmt, str::FromStr};

/// The ABI of one oneAPI release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// oneAPI 2025.2.
    V2025_2,
    /// oneAPI 2025.3.
    V2025_3,
    /// oneAPI 2026.1.
    V2026_1,
    /// oneAPI 2026.2, the ABI that [`Api`](crate::Api) speaks.
    V2026_2,
}

impl Profile {
    /// Every profile, oldest first.
    pub const ALL: &[Self] = &[Self::V2025_2, Self::V2025_3, Self::V2026_1, Self::V2026_2];

    /// The release's number, such as `2026.2`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::V2025_2 => "2025.2",
            Self::V2025_3 => "2025.3",
            Self::V2026_1 => "2026.1",
            Self::V2026_2 => "2026.2",
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is not a [`Profile`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an ABI profile")]
pub struct UnknownProfile(String);

impl FromStr for Profile {
    type Err = UnknownProfile;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().find(|profile| profile.name() == text);
        found.copied().ok_or_else(|| UnknownProfile(text.into()))
    }
}
