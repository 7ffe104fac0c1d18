//! A program that runs a job to each kind of end.

use std::process::{self, ExitCode};
use std::time::Duration;

use memcts_fixtures::{Device, Failure, Outcome};
use memcts_harness::{Harness, Job, JobSettings, Product, Selection, job};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
enum CountThen {
    Return,
    Fail,
    Abort,
    Hang,
}

impl Job for CountThen {
    type Message = u32;

    fn run(self, _: &Device, send: &mut dyn FnMut(u32)) -> Outcome {
        (0..3).for_each(send);
        match self {
            Self::Return => Ok(()),
            Self::Fail => Err(Failure::new("on request")),
            Self::Abort => process::abort(),
            Self::Hang => super::hang(),
        }
    }
}

job!(CountThen);

pub fn main(product: &Product) -> ExitCode {
    memcts_harness::serve_if_child(product);
    let harness = Harness::start(product, &Selection::default()).unwrap();
    let settings = JobSettings::within(Duration::from_secs(60));
    for job in [
        CountThen::Return,
        CountThen::Fail,
        CountThen::Abort,
        CountThen::Hang,
    ] {
        let mut counted = Vec::new();
        let result = harness.run_job(&harness.targets()[0], &job, &settings, |n| counted.push(n));
        println!("{job:?}: {counted:?} {:?}", result.end);
    }
    ExitCode::SUCCESS
}
