//! One text in two forms: folded for a terminal, and as Markdown. Whatever a driver or a user
//! supplied stays text in both.

use memcts_reports::Diagnosis;
use memcts_text::markdown::{code, escape, table};
use memcts_text::{Align, columns, fold, one_line};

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
            Block::Table(rows) => Some(columns(rows, Align::Left)),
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
            Block::Table(rows) => table(&rows[0], &rows[1..]),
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
        assert!(
            folded.lines().all(|line| line.len() <= memcts_text::WIDTH),
            "{folded}"
        );
        assert!(
            folded
                .split_whitespace()
                .skip(1)
                .eq(text.split_whitespace())
        );
    }
}
