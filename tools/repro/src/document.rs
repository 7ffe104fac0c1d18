//! One text in two forms: folded for a terminal, and as Markdown. Whatever a driver or a user
//! supplied stays text in both.

use memcts_reports::Diagnosis;
use memcts_reports::terminal::{one_line, printable};

const WIDTH: usize = 100;

#[derive(Clone, Debug)]
enum Block {
    Title(String),
    Heading(String),
    Text(String),
    Verdict(String),
    Steps(Vec<String>),
    Notes(Vec<String>),
    Facts(Vec<(&'static str, String)>),
    /// The first row is the header.
    Table(Vec<Vec<String>>),
    /// A caption and lines for a driver's engineer, which only the saved report holds.
    Evidence(String, Vec<String>),
}

/// What a scenario has to say.
#[derive(Clone, Debug, Default)]
pub struct Document(Vec<Block>);

impl Document {
    /// Adds `more` at the end.
    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Adds a paragraph.
    pub fn text(&mut self, text: impl Into<String>) {
        self.0.push(Block::Text(text.into()));
    }

    pub(crate) fn title(&mut self, text: impl Into<String>) {
        self.0.push(Block::Title(text.into()));
    }

    pub(crate) fn heading(&mut self, text: impl Into<String>) {
        self.0.push(Block::Heading(text.into()));
    }

    pub(crate) fn verdict(&mut self, text: impl Into<String>) {
        self.0.push(Block::Verdict(text.into()));
    }

    pub(crate) fn steps(&mut self, steps: &[&str]) {
        self.0.push(Block::Steps(
            steps.iter().map(|&step| step.to_owned()).collect(),
        ));
    }

    pub(crate) fn notes(&mut self, notes: impl IntoIterator<Item = String>) {
        let notes: Vec<_> = notes.into_iter().collect();
        self.0
            .extend((!notes.is_empty()).then_some(Block::Notes(notes)));
    }

    pub(crate) fn facts(&mut self, facts: Vec<(&'static str, String)>) {
        self.0.push(Block::Facts(facts));
    }

    pub(crate) fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let header = header.iter().map(|&name| name.to_owned()).collect();
        self.0
            .push(Block::Table([header].into_iter().chain(rows).collect()));
    }

    pub(crate) fn evidence(&mut self, caption: impl Into<String>, diagnosis: &Diagnosis) {
        let labelled = |label: &str, line: &str| format!("{label:<7}{line}");
        let mut lines = Vec::new();
        lines.extend(diagnosis.first.iter().map(|line| labelled("first", line)));
        lines.extend(diagnosis.calls.iter().map(|line| labelled("call", line)));
        lines.extend(
            diagnosis
                .stderr
                .lines()
                .map(|line| labelled("stderr", line)),
        );
        lines.extend(
            diagnosis
                .kernel_log
                .iter()
                .map(|line| labelled("dmesg", line)),
        );
        if !lines.is_empty() {
            self.0.push(Block::Evidence(caption.into(), lines));
        }
    }

    /// As plain text, folded at 100 columns.
    pub fn for_terminal(&self) -> String {
        let block = |block: &Block| match block {
            Block::Title(text) | Block::Heading(text) => {
                let rule = if matches!(block, Block::Title(_)) {
                    "="
                } else {
                    "-"
                };
                let text = one_line(text);
                Some(format!("{text}\n{}\n", rule.repeat(text.chars().count())))
            }
            Block::Text(text) => Some(fold("", text)),
            Block::Verdict(text) => Some(fold("Verdict: ", text)),
            Block::Steps(steps) => Some(
                (1..)
                    .zip(steps)
                    .map(|(n, step)| fold(&format!("  {n}. "), step))
                    .collect(),
            ),
            Block::Notes(notes) => Some(notes.iter().map(|note| fold("  - ", note)).collect()),
            // A command or a path is pasted, so it is never folded.
            Block::Facts(facts) => Some(
                facts
                    .iter()
                    .map(|(name, fact)| format!("  {name:<9}{}\n", one_line(fact)))
                    .collect(),
            ),
            Block::Table(rows) => Some(columns(rows)),
            Block::Evidence(..) => None,
        };
        self.0
            .iter()
            .filter_map(block)
            .map(|text| text + "\n")
            .collect()
    }

    /// As Markdown, with the evidence.
    pub fn as_markdown(&self) -> String {
        let block = |block: &Block| match block {
            Block::Title(text) => format!("# {}\n", escape(text)),
            Block::Heading(text) => format!("## {}\n", escape(text)),
            Block::Text(text) => format!("{}\n", escape(text)),
            Block::Verdict(text) => format!("**Verdict:** {}\n", escape(text)),
            Block::Steps(steps) => (1..)
                .zip(steps)
                .map(|(n, step)| format!("{n}. {}\n", escape(step)))
                .collect(),
            Block::Notes(notes) => notes
                .iter()
                .map(|note| format!("- {}\n", escape(note)))
                .collect(),
            Block::Facts(facts) => facts
                .iter()
                .map(|(name, fact)| format!("- {name}: {}\n", code(fact)))
                .collect(),
            Block::Table(rows) => {
                let line = |row: &Vec<String>| {
                    row.iter()
                        .map(|cell| format!("| {} ", escape(cell)))
                        .collect::<String>()
                        + "|\n"
                };
                let body: String = rows[1..].iter().map(line).collect();
                format!(
                    "{}{}|\n{body}",
                    line(&rows[0]),
                    "|---".repeat(rows[0].len())
                )
            }
            // An indented block has no fence that its text could close.
            Block::Evidence(caption, lines) => {
                let lines: String = lines
                    .iter()
                    .map(|line| format!("    {}\n", one_line(line)))
                    .collect();
                format!("{}:\n\n{lines}", escape(caption))
            }
        };
        self.0.iter().map(block).collect::<Vec<_>>().join("\n")
    }
}

/// `text` after `lead`, with later lines indented as far.
fn fold(lead: &str, text: &str) -> String {
    let (mut folded, mut column) = (lead.to_owned(), lead.len());
    for word in printable(text).split_whitespace() {
        let length = word.chars().count();
        if column > lead.len() {
            let fits = column + 1 + length <= WIDTH;
            folded += &if fits {
                " ".to_owned()
            } else {
                format!("\n{:1$}", "", lead.len())
            };
            column = if fits { column + 1 } else { lead.len() };
        }
        folded += word;
        column += length;
    }
    folded + "\n"
}

fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| one_line(&row[column]).chars().count())
            .max()
    };
    let widths: Vec<_> = (0..rows[0].len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("  {:<width$}", one_line(cell)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// An underscore inside a word is no markup, so names such as `pidfd_getfd` stay searchable.
fn escape(text: &str) -> String {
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

/// A code span, with more backticks around it than it has in a row.
fn code(text: &str) -> String {
    let longest = text
        .split(|letter| letter != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let (ticks, padding) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{ticks}{padding}{}{padding}{ticks}", one_line(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drivers_markup_stays_text() {
        let hostile = "<b>|`x`\n# _hi_ pidfd_getfd\u{1b}[2J";
        let mut document = Document::default();
        document.facts(vec![("Device", hostile.to_owned())]);
        document.table(&["Read"], [vec![hostile.to_owned()]]);
        let mut diagnosis = Diagnosis::default();
        diagnosis.stderr = "```\n<i>".to_owned();
        document.evidence("Output", &diagnosis);

        let expected = [
            r"- Device: `` <b>|`x`\n# _hi_ pidfd_getfd\u{1b}[2J ``",
            "",
            "| Read |",
            "|---|",
            r"| \<b\>\|\`x\`\\n\# \_hi\_ pidfd_getfd\\u{1b}\[2J |",
            "",
            "Output:",
            "",
            "    stderr ```",
            "    stderr <i>",
        ];
        assert_eq!(document.as_markdown().lines().collect::<Vec<_>>(), expected);
        assert!(!document.for_terminal().contains('\u{1b}'));
    }

    #[test]
    fn folding_keeps_every_word_within_the_width() {
        let text = "a word ".repeat(60);
        let folded = fold("Verdict: ", &text);
        assert!(folded.lines().all(|line| line.len() <= WIDTH), "{folded}");
        assert!(
            folded
                .split_whitespace()
                .skip(1)
                .eq(text.split_whitespace())
        );
    }
}
