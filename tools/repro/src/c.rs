//! Each scenario as a standalone C program. The stories are the files in `c/`.

use memcts_emit_c::{Helpers, Program};
use memcts_fixtures::{Capability, Shape};
use memcts_harness::{Error, Target};

use crate::{Repro, Scenario, connection};

impl Repro {
    /// A C program against `ur_api.h` that takes the scenario's steps on `target`.
    pub fn in_c(&self, target: &Target) -> Result<String, Error> {
        let info = target.info();
        info.capabilities
            .check(Capability::HostUsm)
            .map_err(|why| {
                let cause = format!(
                    "the C program's kernels report into host USM, and {} has {why}",
                    target.id()
                );
                Error::new(cause, "attach the report of --out instead")
            })?;

        let mut about = format!("The steps of `memcts repro {}`.", self.scenario.name());
        about.extend(
            self.fault
                .iter()
                .map(|fault| format!(" That ran with the planted fault {fault}.")),
        );
        let mut program = Program::new(target, &about);
        match self.scenario {
            Scenario::ZeroImport => program
                .define(&define(
                    "BYTES",
                    format!("((size_t){}) /* {} */", self.size.bytes(), self.size),
                ))
                .define(&define(
                    "ON_LEVEL_ZERO",
                    u8::from(info.address.backend.is_level_zero()),
                ))
                .define(concat!("\n", include_str!("../c/zero_import.c")))
                .tell("try_each_way();"),
            Scenario::Connection => {
                let Shape(width, height) = Shape::near(connection::SIZE);
                program
                    .using(Helpers::Images)
                    .define(&define("DECLARED", u8::from(info.capabilities.has(Capability::Connection))))
                    .define(&format!("enum {{ WIDTH = {width}, HEIGHT = {height}, BYTES = WIDTH * HEIGHT * 16 }};"))
                    .define(concat!("\n", include_str!("../c/connection.c")))
                    .tell("IN(A) { measure_every_pair(); }")
            }
            Scenario::IpcEvent => program
                .using(Helpers::Sharing)
                .define(include_str!("../c/ipc_event.c"))
                .tell("share_an_event();"),
            Scenario::IpcPhysMem => program
                .using(Helpers::Sharing)
                .define(include_str!("../c/ipc_phys_mem.c"))
                .tell("share_physical_memory();"),
        };
        Ok(program.source())
    }
}

fn define(name: &str, value: impl std::fmt::Display) -> String {
    format!("#define {name} {value}")
}
