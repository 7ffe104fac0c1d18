//! Running a story of two processes, and showing how far it got.

use memcts_fixtures::{Capability, Outcome};
use serde::{Deserialize, Serialize};

use crate::ipc::Story;
use crate::{Document, Stage, Verdict, excuse, mishap};

/// Who takes a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Side {
    Exporter,
    Importer,
}

/// A step that is about to be taken. The next one, or a good end, shows that it went well.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    side: Side,
    what: String,
}

/// Announces each step of a story before taking it.
pub(crate) struct Narrator<'a>(pub &'a mut dyn FnMut(Step));

impl Narrator<'_> {
    pub fn step<T>(
        &mut self,
        side: Side,
        what: &str,
        take: impl FnOnce() -> Outcome<T>,
    ) -> Outcome<T> {
        (self.0)(Step {
            side,
            what: what.to_owned(),
        });
        take()
    }
}

pub(crate) fn run(stage: &Stage<'_>, story: Story, document: &mut Document) -> (Verdict, String) {
    let capabilities = &stage.target.info().capabilities;
    if let Err(why) = story
        .needs()
        .into_iter()
        .try_for_each(|need| capabilities.check(need))
    {
        return (Verdict::NotRun, format!("This target cannot do it: {why}."));
    }

    let (steps, result) = stage.perform(&story);
    let (mishap, excuse) = (mishap(&result.end), excuse(&result.end));
    let last_word = match (&mishap, excuse) {
        (Some(_), _) => "FAILED",
        (_, Some(_)) => "stopped",
        _ => "ok",
    };
    let row = |(number, step): (usize, &Step)| {
        let end = if number == steps.len() {
            last_word
        } else {
            "ok"
        };
        vec![
            number.to_string(),
            format!("{:?}", step.side).to_lowercase(),
            step.what.clone(),
            end.to_owned(),
        ]
    };
    if !steps.is_empty() {
        document.table(
            &["Step", "Process", "Does", "Result"],
            (1..).zip(&steps).map(row),
        );
    }

    let Some(what) = mishap else {
        return match excuse {
            Some(why) => (
                Verdict::NotRun,
                format!("The scenario could not be finished: {why}."),
            ),
            None => (Verdict::Kept, story.success().to_owned()),
        };
    };
    document.evidence("What happened", &result.diagnosis);
    let failed = format!("Step {} failed: {what}.", steps.len());
    let was_opening = steps
        .last()
        .is_some_and(|step| step.what.contains("urIPCOpen"));
    match capabilities.check(Capability::PeerProcess) {
        Err(why) if was_opening => {
            let why = why
                .split_once(": ")
                .map_or(why, |(_, cause_and_cure)| cause_and_cure);
            let how =
                "A handle names a descriptor of the exporter, which the importer must duplicate";
            (
                Verdict::NotRun,
                format!("The machine is the cause, not the library. {failed} {how}, and {why}."),
            )
        }
        _ => (
            Verdict::Broken,
            format!("A bug in the library or its driver. {failed}"),
        ),
    }
}
