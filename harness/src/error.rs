//! Why a command could not do its job.

use std::fmt;

use memcts_reports::program::hint;

/// A usage or set-up error: what is wrong, and what to do about it. `memcts` exits with code 2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    cause: String,
    cure: Option<String>,
    /// Whether another build of the library under test might not give this error.
    about_the_library: Option<bool>,
}

impl Error {
    /// An error with its cure.
    pub fn new(cause: impl fmt::Display, cure: impl fmt::Display) -> Self {
        Self {
            cause: cause.to_string(),
            cure: Some(cure.to_string()),
            about_the_library: None,
        }
    }

    /// An error whose cure is to read the output of another command: `command`, then what it `shows`.
    pub fn see(cause: impl fmt::Display, command: &str, shows: &str) -> Self {
        Self::new(cause, format!("{} {shows}", hint(command)))
    }

    pub(crate) fn all_skipped() -> Self {
        Self::new(
            "no case ran: every one was skipped, for the reasons above",
            format!(
                "choose other cases or targets; {} shows what each target can do",
                hint("devices")
            ),
        )
    }

    /// An error whose message already names the cure.
    pub fn plain(message: impl fmt::Display) -> Self {
        Self {
            cause: message.to_string(),
            cure: None,
            about_the_library: None,
        }
    }

    pub(crate) fn about_the_library(self) -> Self {
        Self {
            about_the_library: self.about_the_library.or(Some(true)),
            ..self
        }
    }

    /// Marks an error that every build would give, although it comes while libraries are loaded.
    pub(crate) fn whatever_the_library(self) -> Self {
        Self {
            about_the_library: Some(false),
            ..self
        }
    }

    pub(crate) fn is_about_the_library(&self) -> bool {
        self.about_the_library == Some(true)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        match &self.cure {
            Some(cure) => write!(f, "\n  help: {cure}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

impl From<memcts_reports::WriteError> for Error {
    fn from(error: memcts_reports::WriteError) -> Self {
        Self::plain(error)
    }
}

impl From<memcts_reports::ExpectationError> for Error {
    fn from(error: memcts_reports::ExpectationError) -> Self {
        Self::plain(error)
    }
}
