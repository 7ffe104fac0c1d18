//! Printing that survives a closed pipe, as in `memcts list | head`.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use memcts_harness::Error;
use memcts_reports::terminal::printable;
use serde::Serialize;

/// Writes to standard output. A reader that has left is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::new(
            format!("cannot write the output: {cause}"),
            "send it somewhere with free space",
        )),
        _ => Ok(()),
    }
}

/// Writes a JSON document to standard output.
pub fn print_json(document: &impl Serialize) -> Result<(), Error> {
    print(serde_json::to_string_pretty(document).map_err(Error::plain)? + "\n")
}

/// Writes `label: message` to standard error, with any control characters spelt out.
pub fn tell(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {}", printable(&message.to_string()));
}

/// `1 case`, `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `text` beside `label`, indented and folded to fit a terminal of 100 columns.
pub fn field(label: &str, text: &str) -> String {
    const LABEL: usize = 10;
    const WIDTH: usize = 100;
    let mut lines = vec![format!("  {label:<width$}", width = LABEL - 2)];
    for word in printable(text).split_whitespace() {
        let length = lines.last().map_or(0, |line| line.chars().count());
        if length > LABEL && length + 1 + word.chars().count() > WIDTH {
            lines.push(" ".repeat(LABEL));
        }
        if let Some(line) = lines.last_mut() {
            line.extend([" ", word]);
        }
    }
    lines.join("\n") + "\n"
}
