//! `memcts generate`.

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use memcts_harness::{Error, Product, console};
use memcts_reports::findings::{self, Finding};

#[derive(Debug, clap::Subcommand)]
pub enum Generated {
    /// The completion script for a shell
    Completions { shell: Shell },
    /// The man page, memcts.1
    Man,
    /// Every rule with its basis, sources and cases, as Markdown
    Rules,
    /// Every documented finding with its cause, its fix and a run that shows it, as Markdown
    Findings {
        /// Print JSON instead
        #[arg(long)]
        json: bool,
    },
    /// An expectation file that names the documented findings of one library
    Expectations {
        /// Which file; a wrong name lists them
        name: String,
    },
}

impl Generated {
    pub fn print(self, product: &Product, mut program: Command) -> Result<(), Error> {
        console::print(match self {
            Self::Completions { shell } => {
                let (mut script, name) = (Vec::new(), program.get_name().to_owned());
                clap_complete::generate(shell, &mut program, name, &mut script);
                script
            }
            Self::Man => man_page(program).map_err(Error::plain)?.into_bytes(),
            Self::Rules => (product.catalog)().rules_page().into_bytes(),
            Self::Findings { json: true } => {
                return console::print_json(&Vec::from_iter(Finding::all()));
            }
            Self::Findings { json: false } => findings::list().into_bytes(),
            Self::Expectations { name } => expectations(&name, product)?.into_bytes(),
        })
    }
}

fn expectations(name: &str, product: &Product) -> Result<String, Error> {
    let catalog = (product.catalog)();
    let cases = catalog.cases().iter();
    let cases = cases.map(|case| (case.id(), case.needs().iter().map(|it| it.name()).collect()));
    let file = findings::expectation_file(name.trim_end_matches(".toml"), &Vec::from_iter(cases));
    file.ok_or_else(|| {
        let names = Vec::from_iter(findings::expectation_files()).join(", ");
        Error::new(
            format!("there is no expectation file {name:?}"),
            format!("choose one of {names}"),
        )
    })
}

/// One page with a section per subcommand. clap_mangen would make a page of each.
fn man_page(program: Command) -> std::io::Result<String> {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let mut page = Vec::new();
    let man = Man::new(program.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned();
    for command in program.get_subcommands() {
        let mut section = Vec::new();
        let man = Man::new(command.clone());
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        page += &format!(".SH \"{} {}\"\n", program.get_name(), command.get_name()).to_uppercase();
        page += &String::from_utf8_lossy(&section)
            .replace(".SH SYNOPSIS\n", "")
            .replace(".SH DESCRIPTION\n", ".PP\n")
            .replace(".SH ", ".SS ");
    }
    Ok(format!(
        "{page}.SH \"EXIT STATUS\"\n{}\n",
        crate::exit::help()
    ))
}
