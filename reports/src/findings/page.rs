//! The findings as Markdown.

use memcts_text::fold;

use super::data::DATA;
use super::{Example, Finding};
use crate::shell_command;

/// How many findings there are, in a sentence and a table.
pub fn overview() -> String {
    let (mut all, mut on_hardware, mut rows) = (0, 0, String::new());
    for library in &DATA.index.libraries {
        let sections = DATA.sections.iter();
        let sections = sections.filter(|it| it.library().id == library.id);
        let count: usize = sections.map(|it| it.findings.len()).sum();
        all += count;
        on_hardware += if library.hardware { count } else { 0 };
        let hardware = if library.hardware { "yes" } else { "no" };
        rows += &format!(
            "| {count} | {} | {} | {hardware} |\n",
            library.name, library.evidence
        );
    }
    format!(
        "**There are {all} findings, of which {on_hardware} can occur on real hardware.**\n\n\
         | Findings | Library | Evidence | Can occur on real hardware |\n|---|---|---|---|\n{rows}"
    )
}

/// Every finding, under the headings of their sections.
pub fn list() -> String {
    let mut blocks = Vec::new();
    for section in &DATA.sections {
        blocks.push(format!("## {}", section.heading));
        blocks.extend(section.intro.clone());
        blocks.extend(section.findings.iter().flat_map(entry));
    }
    Vec::from_iter(blocks.iter().map(|block| block.trim_end())).join("\n\n") + "\n"
}

fn entry(finding: &Finding) -> [String; 5] {
    [
        format!("### {}", finding.title),
        fold(
            "",
            &format!("{} Id `{}`.", finding.circumstances(), finding.id),
        ),
        finding.explanation.clone(),
        fold("", &finding.fix.to_string()),
        command(&finding.example),
    ]
}

fn command(example: &Example) -> String {
    const WIDTH: usize = 120;
    if example.after_others {
        return format!("```\n{}\n```", example.case);
    }
    let whole = example.command();
    let case = shell_command(["--exact", &example.case]);
    match whole.strip_suffix(&case).filter(|_| whole.len() > WIDTH) {
        Some(start) => format!("```sh\n{start}\\\n    {case}\n```"),
        None => format!("```sh\n{whole}\n```"),
    }
}
