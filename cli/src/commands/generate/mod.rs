//! `memcts generate`.

mod rules;

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use memcts_harness::{Error, Product};

use crate::{Cli, console};

/// Print shell completions, the man page, or the list of rules
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(Debug, clap::Subcommand)]
enum What {
    /// The completion script for a shell
    Completions { shell: Shell },
    /// The man page, memcts.1
    Man,
    /// Every rule with its basis, sources and cases, as Markdown
    Rules,
}

impl Args {
    pub fn execute(self, product: &Product) -> Result<ExitCode, Error> {
        console::print(match self.what {
            What::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "memcts", &mut script);
                script
            }
            What::Man => man_page().map_err(Error::plain)?.into_bytes(),
            What::Rules => rules::page(&(product.catalog)()).into_bytes(),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// One page with a section per subcommand. clap_mangen would make a page of each.
fn man_page() -> std::io::Result<String> {
    let mut program = Cli::command().disable_help_subcommand(true);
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
        page += &format!(".SH \"MEMCTS {}\"\n", command.get_name().to_uppercase());
        page += &String::from_utf8_lossy(&section)
            .replace(".SH SYNOPSIS\n", "")
            .replace(".SH DESCRIPTION\n", ".PP\n")
            .replace(".SH ", ".SS ");
    }
    let exit_codes = program
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    Ok(format!("{page}.SH \"EXIT STATUS\"\n{exit_codes}\n"))
}
