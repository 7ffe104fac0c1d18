//! `memcts devices`.

use memcts_reports::terminal::one_line;
use memcts_reports::{Absence, SCHEMA, Target};
use serde::Serialize;

use crate::console::{self, field};
use crate::{Error, Harness, Product, Selection};

/// Show the targets and their capabilities, and why a runtime is absent
#[derive(Debug, clap::Args)]
pub struct DevicesCommand {
    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Say why each missing capability is missing
    #[arg(long, short)]
    verbose: bool,

    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct Devices<'a> {
    schema: u32,
    targets: Vec<&'a Target>,
    absences: &'a [Absence],
}

impl DevicesCommand {
    /// Prints the targets.
    pub fn execute(self, product: &Product) -> Result<(), Error> {
        let harness = Harness::start(product, &self.selection)?;
        let devices = Devices {
            schema: SCHEMA,
            targets: harness
                .targets()
                .iter()
                .map(|target| target.describe())
                .collect(),
            absences: harness.absences(),
        };
        if self.json {
            console::print_json(&devices)
        } else {
            let targets = devices.targets.iter().map(|target| self.show(target));
            let absences = devices.absences.iter().map(|absence| {
                format!(
                    "{}  absent\n{}",
                    absence.runtime,
                    field("why", &absence.reason)
                )
            });
            console::print(targets.chain(absences).collect::<Vec<_>>().join("\n"))
        }
    }

    fn show(&self, target: &Target) -> String {
        let traits = [
            (target.simulated, "  (simulated)"),
            (target.integrated, "  (integrated)"),
        ];
        let traits: String = traits
            .iter()
            .filter(|(has, _)| *has)
            .map(|(_, word)| *word)
            .collect();
        let mut text = format!("{}  {}{traits}\n", target.id, one_line(&target.device));
        let library = if target.library.is_empty() {
            "linked in"
        } else {
            &target.library
        };
        text += &field("library", &format!("{library}, UR {}", target.ur_release));
        text += &field("driver", &format!("{}, {}", target.vendor, target.driver));
        for (label, address) in [("uuid", &target.uuid), ("pci", &target.pci)] {
            text.extend(address.iter().map(|address| field(label, address)));
        }
        text += &field("has", &listed(target.capabilities.iter()));
        if self.verbose {
            text.extend(target.lacks.values().map(|why| field("lacks", why)));
        } else {
            text += &field("lacks", &listed(target.lacks.keys()));
        }
        text
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(String::as_str).collect();
    if names.is_empty() {
        "nothing".to_owned()
    } else {
        names.join(" ")
    }
}
