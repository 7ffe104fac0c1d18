//! Printing that survives a closed pipe, as in `memcts list | head`.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use memcts_reports::terminal::printable;
use serde::Serialize;

use crate::Error;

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

/// `text` beside `label`, indented and folded to fit a terminal of 100 columns.
pub fn field(label: &str, text: &str) -> String {
    memcts_text::fold(&format!("  {label:<8} "), text)
}
