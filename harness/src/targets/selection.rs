//! The options that choose libraries and targets.

use std::path::{Path, PathBuf};
use std::{env, path};

use ur_sys::Profile;

use super::discovery::LibraryNumber;
use crate::Target;
use crate::wrap::{WrapOptions, Wrapper};

/// Which libraries to load, and which of their targets to use. The default is every target of the
/// linked-in reference.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Libraries and targets")]
#[non_exhaustive]
pub struct Selection {
    /// Also test this UR library, a file or an installation folder; repeatable
    #[arg(long = "ur", value_name = "PATH")]
    pub libraries: Vec<PathBuf>,

    /// Only these targets, by id, UUID or PCI address; repeatable or between commas, and each must match
    #[arg(long = "target", value_name = "GLOB")]
    pub targets: Vec<String>,

    /// Take the --ur libraries to have this release's ABI, such as 2026.2, instead of identifying it
    #[arg(long, value_name = "RELEASE", requires = "libraries")]
    pub abi: Option<Profile>,

    /// The headers that the --ur library was built from, for a build between releases; one for all, or one for each
    #[arg(
        long = "ur-include",
        value_name = "DIR",
        requires = "libraries",
        conflicts_with = "abi"
    )]
    pub includes: Vec<PathBuf>,

    /// Put the software Level Zero driver beneath the Level Zero loader; for example with descriptors=fresh,events=one-way
    #[arg(long, value_name = "OPTIONS", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub soft_level_zero: Option<String>,

    #[command(flatten)]
    pub(super) wrap: WrapOptions,
}

impl Selection {
    /// What `MEMCTS_UR` and `MEMCTS_UR_INCLUDE` (paths between colons),
    /// `MEMCTS_TARGET` (globs between commas or spaces)
    /// and `MEMCTS_SOFT_LEVEL_ZERO` (`1`, or the driver's options) ask for.
    pub fn from_environment() -> Self {
        let targets = env::var_os("MEMCTS_TARGET").unwrap_or_default();
        Self {
            libraries: crate::trials::paths_in("MEMCTS_UR"),
            targets: split_globs(&targets.to_string_lossy()),
            abi: None,
            includes: crate::trials::paths_in("MEMCTS_UR_INCLUDE"),
            soft_level_zero: match env::var("MEMCTS_SOFT_LEVEL_ZERO").as_deref() {
                Err(_) | Ok("" | "0") => None,
                Ok("1") => Some(String::new()),
                Ok(options) => Some(options.to_owned()),
            },
            wrap: WrapOptions::default(),
        }
    }

    pub(crate) fn wrapper(&self) -> Option<Wrapper> {
        self.wrap.wrapper()
    }

    /// The globs of `--target`, with lists taken apart. An empty one stays, and matches nothing.
    pub(super) fn globs(&self) -> Vec<String> {
        let split = |list: &String| match split_globs(list) {
            globs if globs.is_empty() => vec![list.clone()],
            globs => globs,
        };
        self.targets.iter().flat_map(split).collect()
    }

    /// Whether `--target` would select this target of an earlier report, if it were there.
    pub(crate) fn names(&self, target: &memcts_reports::Target) -> bool {
        let globs = self.globs();
        let mut valid = globs
            .iter()
            .filter_map(|it| super::pattern::TargetGlob::new(it).ok());
        globs.is_empty() || valid.any(|glob| glob.matches_described(target))
    }

    /// The `--ur` libraries to which none of `targets` belongs.
    pub fn libraries_without(&self, targets: &[Target]) -> Vec<&Path> {
        let is_unused = |(number, _): &(usize, _)| {
            let prefix = LibraryNumber(*number).label() + ":";
            !targets
                .iter()
                .any(|target| target.id().starts_with(&prefix))
        };
        let numbered = (1..).zip(self.libraries.iter().map(PathBuf::as_path));
        numbered.filter(is_unused).map(|(_, path)| path).collect()
    }

    /// The options that reach the same libraries from any folder. Only the first `count` are
    /// named: a library's place in the list is part of its targets' ids.
    pub(super) fn arguments(&self, count: usize) -> Vec<String> {
        let mut words = Vec::new();
        let mut option = |name: &str, path: &Path| {
            let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
            words.extend([name.to_owned(), path.to_string_lossy().into_owned()]);
        };
        for (index, library) in self.libraries[..count].iter().enumerate() {
            option("--ur", library);
            self.headers_of(index)
                .inspect(|headers| option("--ur-include", headers));
        }
        if let Some(profile) = self.abi.filter(|_| count > 0) {
            words.extend(["--abi".to_owned(), profile.to_string()]);
        }
        words.extend(
            self.soft_level_zero
                .as_deref()
                .map(|options| match options {
                    "" => "--soft-level-zero".to_owned(),
                    options => format!("--soft-level-zero={options}"),
                }),
        );
        words.extend(self.wrapper().iter().flat_map(Wrapper::arguments));
        words
    }
}

/// Splits at commas and spaces, except inside a glob's `{a,b}` or `[0,1]`.
fn split_globs(list: &str) -> Vec<String> {
    let mut depth = 0;
    let separates = |c: char| {
        depth += i32::from(matches!(c, '{' | '[')) - i32::from(matches!(c, '}' | ']'));
        c.is_whitespace() || (c == ',' && depth == 0)
    };
    list.split(separates)
        .filter(|glob| !glob.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn commas_inside_braces_do_not_split() {
        let globs = super::split_globs("ur:*, *:{soft,cuda}:0 ur2:*");
        assert_eq!(globs, ["ur:*", "*:{soft,cuda}:0", "ur2:*"]);
    }
}
