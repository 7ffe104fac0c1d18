//! Running a scenario of two processes, and showing how far it got.

use memcts_fixtures::{Capability, Skip};
use serde::{Deserialize, Serialize};

use crate::ipc::IpcScenario;
use crate::{Document, ScenarioRun, Verdict, excuse, mishap};

/// Who takes a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Party {
    Exporter,
    Importer,
    /// The importer, in the step that opens the handle.
    Opener,
}

/// A step that is about to be taken. It succeeded if another follows or the job ends well.
#[derive(Serialize, Deserialize)]
pub(crate) struct Announcement(pub Party, pub String);

/// Announces the next step of a scenario.
pub(crate) type Narrator<'a> = &'a mut dyn FnMut(Party, &str);

pub(crate) fn run(
    run: &ScenarioRun<'_>,
    story: IpcScenario,
    document: &mut Document,
) -> (Verdict, String) {
    let capabilities = &run.target.info().capabilities;
    if let Err(why) = story
        .needs()
        .into_iter()
        .try_for_each(|need| capabilities.check(need))
    {
        return (Verdict::NotRun, format!("This target cannot do it: {why}."));
    }

    let (steps, result) = run.perform(&story);
    let (mishap, excuse) = (mishap(&result.end), excuse(&result.end));
    let last_word = match (&mishap, excuse) {
        (Some(_), _) => "FAILED",
        (_, Some(_)) => "stopped",
        _ => "ok",
    };
    let row = |(number, Announcement(side, what)): (usize, &Announcement)| {
        let end = if number < steps.len() {
            "ok"
        } else {
            last_word
        };
        let side = match side {
            Party::Exporter => "exporter",
            Party::Importer | Party::Opener => "importer",
        };
        vec![
            number.to_string(),
            side.to_owned(),
            what.clone(),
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
        .is_some_and(|Announcement(side, _)| *side == Party::Opener);
    match capabilities.require(Capability::PeerProcess) {
        Err(why) if was_opening && why.skip_cause().is_some_and(Skip::is_ordinary) => {
            let how =
                "A handle names a descriptor of the exporter, which the importer must duplicate";
            (
                Verdict::NotRun,
                format!(
                    "The machine is the cause, not the library. {failed} {how}, and the machine has {why}."
                ),
            )
        }
        _ => (
            Verdict::Broken,
            format!("A bug in the library or its driver. {failed}"),
        ),
    }
}
