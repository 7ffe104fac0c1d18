//! Hangs that are documented findings. One such bug can hang dozens of cases, and a first run on a
//! library that has it must neither take hours nor give the device up for wedged.

use std::time::Duration;

use memcts_reports::findings::Finding;
use memcts_reports::{CaseResult, Status, Target};
use parking_lot::Mutex;

/// The deadline of a case that is exposed to a hang which its target has already shown. Such cases
/// take a fraction of a second when they do not hang.
const SHORT_DEADLINE: Duration = Duration::from_secs(5);

/// The findings that have made a case hang in this run, each with its target's id.
#[derive(Default)]
pub(super) struct KnownHangs(Mutex<Vec<(String, &'static Finding)>>);

impl KnownHangs {
    /// Whether `result` is a documented hang. If so, it is remembered.
    pub fn recognise(&self, result: &CaseResult, target: &Target) -> bool {
        let is_hang = result.status == Status::Timeout;
        let Some(finding) = is_hang.then(|| Finding::of(result, target)).flatten() else {
            return false;
        };
        let mut met = self.0.lock();
        if !met
            .iter()
            .any(|(id, it)| *id == target.id && it.id == finding.id)
        {
            met.push((target.id.clone(), finding));
        }
        true
    }

    /// The deadline of the case with this id, if it is to be shorter than usual.
    pub fn deadline(&self, case: &str, target: &Target) -> Option<Duration> {
        let met = self.0.lock();
        let mut here = met.iter().filter(|(id, _)| *id == target.id);
        here.any(|(_, finding)| finding.hangs(case, target))
            .then_some(SHORT_DEADLINE)
    }
}

#[test]
fn only_a_hang_that_was_met_shortens_the_deadlines_of_its_own_cases() {
    let target = |id: &str| {
        let mut target = Target::new(id, false);
        (target.library, target.ur_release) = ("libur_loader.so".into(), "2026.2".into());
        target
    };
    let (first, second) = (target("ur:level-zero-v2:0"), target("ur:level-zero-v2:1"));
    let id =
        |start| format!("combined::history::{start}::same_queue::in_order::event::end::worn::held");
    let hang_in = |call: &str| {
        let mut result =
            CaseResult::new(id("buffer::copy_within"), &first.id, "r", Status::Timeout);
        result.diagnosis_mut().calls = vec![format!("{call}(..) did not return")];
        result
    };
    let (hangs, exposed) = (KnownHangs::default(), id("sub_buffer::copy_within"));

    assert!(!hangs.recognise(&hang_in("urQueueFinish"), &first));
    assert_eq!(hangs.deadline(&exposed, &first), None);
    assert!(hangs.recognise(&hang_in("urEnqueueMemBufferCopy"), &first));
    assert_eq!(hangs.deadline(&exposed, &first), Some(SHORT_DEADLINE));
    assert_eq!(hangs.deadline(&exposed, &second), None);
    assert_eq!(hangs.deadline(&id("buffer::fill"), &first), None);
}
