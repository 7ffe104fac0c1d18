//! The name by which hints and rerun lines call this program.

use std::sync::OnceLock;

static NAME: OnceLock<String> = OnceLock::new();

/// Makes hints and rerun lines start with `path` instead of `memcts`. Only the first call counts.
pub fn rename(path: &str) {
    NAME.get_or_init(|| crate::shell_command([path]));
}

/// The word that starts this program, quoted for a shell.
pub fn name() -> &'static str {
    NAME.get().map_or("memcts", String::as_str)
}

/// A command of this program between backticks, for use in a message.
pub fn hint(arguments: &str) -> String {
    format!("`{} {arguments}`", name())
}
