//! One text in two forms: folded for a terminal, and as Markdown. Whatever a driver or a user
//! supplied stays text in both.

use memcts_reports::Diagnosis;
use memcts_text::markdown::{code, escape, table};
use memcts_text::{Align, columns, fold, one_line};

#[derive(Clone, Debug)]
enum Paragraph {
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
pub struct Document(Vec<Paragraph>);

impl Document {
    /// Adds `more` at the end.
    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Adds a paragraph.
    pub fn text(&mut self, text: impl Into<String>) {
        self.0.push(Paragraph::Text(text.into()));
    }

    pub(crate) fn title(&mut self, text: impl Into<String>) {
        self.0.push(Paragraph::Title(text.into()));
    }

    pub(crate) fn heading(&mut self, text: impl Into<String>) {
        self.0.push(Paragraph::Heading(text.into()));
    }

    pub(crate) fn verdict(&mut self, text: impl Into<String>) {
        self.0.push(Paragraph::Verdict(text.into()));
    }

    pub(crate) fn steps(&mut self, steps: &[&str]) {
        self.0.push(Paragraph::Steps(
            steps.iter().map(|&step| step.to_owned()).collect(),
        ));
    }

    pub(crate) fn notes(&mut self, notes: impl IntoIterator<Item = String>) {
        let notes: Vec<_> = notes.into_iter().collect();
        self.0
            .extend((!notes.is_empty()).then_some(Paragraph::Notes(notes)));
    }

    pub(crate) fn facts(&mut self, facts: Vec<(&'static str, String)>) {
        self.0.push(Paragraph::Facts(facts));
    }

    pub(crate) fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let header = header.iter().map(|&name| name.to_owned()).collect();
        self.0
            .push(Paragraph::Table([header].into_iter().chain(rows).collect()));
    }

    pub(crate) fn evidence(&mut self, caption: impl Into<String>, diagnosis: &Diagnosis) {
        let stacks = memcts_reports::Stack::lines(&diagnosis.stacks);
        let labelled = (diagnosis.first.iter().map(|line| ("first", line.as_str())))
            .chain(stacks.iter().map(|line| ("stack", line.as_str())))
            .chain(diagnosis.calls.iter().map(|line| ("call", line.as_str())))
            .chain(diagnosis.stderr.lines().map(|line| ("stderr", line)))
            .chain((diagnosis.kernel_log.iter()).map(|line| ("dmesg", line.as_str())));
        let lines = Vec::from_iter(labelled.map(|(label, line)| format!("{label:<7}{line}")));
        if !lines.is_empty() {
            self.0.push(Paragraph::Evidence(caption.into(), lines));
        }
    }

    /// As plain text, folded at 100 columns.
    pub fn for_terminal(&self) -> String {
        let underlined = |text, rule: &str| {
            let text = one_line(text);
            format!("{text}\n{}\n", rule.repeat(text.chars().count()))
        };
        let mut all = String::new();
        for block in &self.0 {
            all += &match block {
                Paragraph::Title(text) => underlined(text, "="),
                Paragraph::Heading(text) => underlined(text, "-"),
                Paragraph::Text(text) => fold("", text),
                Paragraph::Verdict(text) => fold("Verdict: ", text),
                Paragraph::Steps(steps) => each(steps, |n, step| fold(&format!("  {n}. "), step)),
                Paragraph::Notes(notes) => each(notes, |_, note| fold("  - ", note)),
                // A command or a path is pasted, so it is never folded.
                Paragraph::Facts(facts) => each(facts, |_, (name, fact)| {
                    format!("  {name:<9}{}\n", one_line(fact))
                }),
                Paragraph::Table(rows) => columns(rows, Align::Left),
                Paragraph::Evidence(..) => continue,
            };
            all.push('\n');
        }
        all
    }

    /// As Markdown, with the evidence.
    pub fn as_markdown(&self) -> String {
        let block = |block: &Paragraph| match block {
            Paragraph::Title(text) => format!("# {}\n", escape(text)),
            Paragraph::Heading(text) => format!("## {}\n", escape(text)),
            Paragraph::Text(text) => format!("{}\n", escape(text)),
            Paragraph::Verdict(text) => format!("**Verdict:** {}\n", escape(text)),
            Paragraph::Steps(steps) => each(steps, |n, step| format!("{n}. {}\n", escape(step))),
            Paragraph::Notes(notes) => each(notes, |_, note| format!("- {}\n", escape(note))),
            Paragraph::Facts(facts) => each(facts, |_, (name, fact)| {
                format!("- {name}: {}\n", code(fact))
            }),
            Paragraph::Table(rows) => table(&rows[0], &rows[1..]),
            // An indented block has no fence that its text could close.
            Paragraph::Evidence(caption, lines) => {
                let lines = each(lines, |_, line| format!("    {}\n", one_line(line)));
                format!("{}:\n\n{lines}", escape(caption))
            }
        };
        self.0.iter().map(block).collect::<Vec<_>>().join("\n")
    }
}

/// Joins the text of each item, which `show` is given with its number from 1.
fn each<T>(items: &[T], show: impl Fn(usize, &T) -> String) -> String {
    (1..).zip(items).map(|(n, item)| show(n, item)).collect()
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
