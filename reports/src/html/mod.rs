//! The self-contained HTML page.
//!
//! The page carries the report as data and draws only what is on screen, which keeps it quick at
//! any size. Its scripts set text with `textContent` and never parse markup.

mod data;

use std::io::{self, Write};

use crate::Report;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("keyboard.js"),
    include_str!("address.js"),
    include_str!("model.js"),
    include_str!("result.js"),
    include_str!("overview.js"),
    include_str!("causes.js"),
    include_str!("nights.js"),
    include_str!("matrix.js"),
    include_str!("tables.js"),
    include_str!("connections.js"),
    include_str!("plots.js"),
    include_str!("page.js"),
);

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // In JSON a `<` occurs only inside strings. Without it, no text can end the script element.
    let data = serde_json::to_string(&data::PageData::of(report))?.replace('<', r"\u003c");
    write!(
        out,
        include_str!("page.html"),
        style = STYLE,
        data = data,
        script = SCRIPT
    )
}
