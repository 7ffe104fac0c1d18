//! Text helpers for every other crate: suggestions, plurals, sizes, folding, tables and Markdown.
//!
//! This crate is internal to memcts. It judges nothing, so both the cases and the reference
//! implementation may use it.

pub mod markdown;

use std::borrow::Cow;

/// The number of columns at which [`fold`] starts a new line.
pub const WIDTH: usize = 100;

/// `text` with control characters spelt out, so that it can neither steer a terminal nor break
/// XML. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| is_hidden(c) && !matches!(c, '\n' | '\t'))
}

/// As [`printable`], for a place that has room for one line.
pub fn one_line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_hidden)
}

/// Controls, the marks that reorder or break the text around them, and what XML forbids.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

fn spell_out(text: &str, unwanted: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&unwanted) {
        return Cow::Borrowed(text);
    }
    let mut spelt = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if unwanted(c) {
            spelt.extend(c.escape_default());
        } else {
            spelt.push(c);
        }
    }
    Cow::Owned(spelt)
}

/// The candidate that `misspelt` most likely means, if any is close.
pub fn closest<'a>(
    misspelt: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // The comparison is quadratic, and no name is this long.
    let misspelt: String = misspelt.to_lowercase().chars().take(200).collect();
    let tolerance = (misspelt.len() / 3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(misspelt.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&misspelt, candidate), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// A number with its noun, such as `1 target` or `2 targets`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A size such as `4 KiB`, in the largest unit that divides `bytes`.
pub fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let fits = |(shift, _): &(u32, &str)| bytes != 0 && bytes.trailing_zeros() >= *shift;
    let (shift, unit) = units.into_iter().find(fits).unwrap_or((0, "B"));
    format!("{} {unit}", bytes >> shift)
}

/// Writes `text` after `lead` in lines of up to [`WIDTH`] columns, and indents the later lines by
/// the length of `lead`.
pub fn fold(lead: &str, text: &str) -> String {
    let (mut folded, mut column) = (lead.to_owned(), lead.len());
    for word in printable(text).split_whitespace() {
        let length = word.chars().count();
        if column > lead.len() && column + 1 + length > WIDTH {
            folded += &format!("\n{:1$}", "", lead.len());
            column = lead.len();
        } else if column > lead.len() {
            folded.push(' ');
            column += 1;
        }
        folded += word;
        column += length;
    }
    folded + "\n"
}

/// The side of its column on which a cell stands.
#[derive(Clone, Copy, Debug)]
pub enum Align {
    /// For words.
    Left,
    /// For numbers.
    Right,
}

/// Lays out `rows`, which must be equally long, as an indented table for a terminal.
pub fn columns(rows: &[Vec<String>], align: Align) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| one_line(&row[column]).chars().count())
            .max()
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len))
        .filter_map(width)
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| match align {
            Align::Left => format!("  {:<width$}", one_line(cell)),
            Align::Right => format!("  {:>width$}", one_line(cell)),
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
