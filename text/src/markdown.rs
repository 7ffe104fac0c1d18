//! Markdown in which the text of a driver or a user stays text.

use crate::one_line;

/// `text` on one line, with its markup escaped. An underscore inside a word is not markup and is
/// left alone, so that names such as `pidfd_getfd` can still be searched for.
pub fn escape(text: &str) -> String {
    let letters: Vec<char> = one_line(text).chars().collect();
    let is_word = |at: Option<usize>| {
        at.and_then(|at| letters.get(at))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let escaped = letters.iter().enumerate().flat_map(|(at, &letter)| {
        let is_markup = match letter {
            '_' => !(is_word(at.checked_sub(1)) && is_word(Some(at + 1))),
            _ => r"\`*[]<>|&~$#@!".contains(letter),
        };
        is_markup.then_some('\\').into_iter().chain([letter])
    });
    escaped.collect()
}

/// `text` as a code span.
pub fn code(text: &str) -> String {
    let ticks = backticks(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{ticks}{padding}{}{padding}{ticks}", one_line(text))
}

/// A run of at least `fewest` backticks that is longer than any in `text`, so that it can enclose it.
pub fn backticks(text: &str, fewest: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max();
    "`".repeat(fewest.max(longest.unwrap_or(0) + 1))
}

/// A table whose cells are escaped.
pub fn table(header: &[impl AsRef<str>], rows: &[Vec<String>]) -> String {
    fn line(row: &[impl AsRef<str>]) -> String {
        let cells = row
            .iter()
            .map(|cell| format!("| {} ", escape(cell.as_ref())));
        cells.collect::<String>() + "|\n"
    }
    let body: String = rows.iter().map(|row| line(row)).collect();
    format!("{}{}|\n{body}", line(header), "|---".repeat(header.len()))
}
