//! Each scenario as a standalone C program, written from a recording of its jobs.

use memcts_emit_c::{Part, of_parts};
use memcts_harness::{Error, Job, Target};

use crate::ipc::IpcScenario;
use crate::{Repro, Scenario, connection, zero_import};

impl Repro {
    /// A C program against `ur_api.h` that takes the scenario's steps on `target`. The steps are
    /// taken once more, to be recorded.
    pub fn in_c(&self, target: &Target) -> Result<String, Error> {
        let name = self.scenario.name();
        let parts = match self.scenario {
            Scenario::ZeroImport => zero_import::parts(self, target),
            Scenario::Connection => connection::parts(self, target),
            Scenario::IpcEvent => self
                .part(target, name, &IpcScenario::Event)
                .map(|it| vec![it]),
            Scenario::IpcPhysMem => self
                .part(target, name, &IpcScenario::PhysMem)
                .map(|it| vec![it]),
        };
        let mut about = format!("The steps of `memcts repro {name}`.");
        about.extend(
            (self.fault.iter()).map(|fault| format!(" That ran with the planted fault {fault}.")),
        );
        let program =
            parts.and_then(|parts| of_parts(target, &parts, &about).map_err(|why| why.to_string()));
        program.map_err(|why| {
            let cause = format!("{name} cannot be written in C for {}: {why}", target.id());
            Error::new(cause, "attach the report of --out instead")
        })
    }

    /// Records `job` as one part of a program.
    pub(crate) fn part(
        &self,
        target: &Target,
        title: &str,
        job: &impl Job,
    ) -> Result<Part, String> {
        Ok(Part::new(title, target.record(job, &self.job_settings())?))
    }
}
