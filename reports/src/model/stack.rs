//! Where a thread was when its process crashed or missed a deadline.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where a thread was when its process crashed or missed a deadline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Stack {
    /// The thread and its process in words, with the signal if it crashed.
    pub title: String,
    /// The frames that matter, innermost first.
    pub frames: Vec<Frame>,
    /// Whether the thread is a library's own, and was neither in a call of the case nor crashed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// Why there are no frames and how to get them. Absent if there are some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
}

/// One function of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name, if its file has a symbol for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The source file and line, if there is debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The name of the library or program. Absent for an address that lies in none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// The address in hexadecimal, as `addr2line -e LIBRARY` takes it.
    pub address: String,
    /// How many further times the frame follows itself, in a recursion.
    #[serde(skip_serializing_if = "is_zero")]
    pub repeats: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// The file and the two folders above it. The rest is where somebody happened to build.
fn end_of(path: &str) -> &str {
    path.rmatch_indices('/')
        .nth(2)
        .map_or(path, |(slash, _)| &path[slash + 1..])
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function.as_deref().unwrap_or("??"))?;
        match (&self.source, &self.library) {
            (Some(source), Some(library)) => write!(f, " at {} ({library})", end_of(source)),
            (None, Some(library)) => write!(f, " ({library}+{})", self.address),
            (_, None) => write!(f, " ({}, in no library)", self.address),
        }?;
        match self.repeats {
            0 => Ok(()),
            more => write!(f, ", {} times", u64::from(more) + 1),
        }
    }
}

impl Stack {
    /// The first of `stacks` as lines of text, cut to what a terminal has room for.
    pub fn lines(stacks: &[Self]) -> Vec<String> {
        /// How many frames are shown of the first stack, the second and the third.
        const FRAMES: [usize; 3] = [12, 6, 6];
        let rest = |more, what| format!("({} in the report)", memcts_text::count(more, what));
        let mut lines = Vec::new();
        let concerned = stacks.iter().take_while(|stack| !stack.background).count();
        let shown = concerned.clamp(1, FRAMES.len());
        for (stack, most) in stacks.iter().zip(FRAMES).take(shown) {
            lines.push(stack.title.clone());
            lines.extend(stack.missing.iter().map(|why| format!("  {why}")));
            lines.extend(stack.frames.iter().take(most).map(|it| format!("  {it}")));
            if stack.frames.len() > most {
                lines.push(format!(
                    "  {}",
                    rest(stack.frames.len() - most, "more frame")
                ));
            }
        }
        if stacks.len() > shown {
            lines.push(rest(stacks.len() - shown, "more stack"));
        }
        lines
    }
}
