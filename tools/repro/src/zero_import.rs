//! The zero-filled buffer report: each way to get the memory, side by side.

use memcts_emit_c::Part;
use memcts_fixtures::ur_sys::*;
use memcts_fixtures::{Capability, Device, DeviceInfo, Outcome, Param, Reading, Size, Way};
use memcts_harness::{Job, Target, job};
use memcts_reports::Diagnosis;
use serde::{Deserialize, Serialize};

use crate::{Document, Repro, ScenarioRun, Verdict, check_room, excuse, mishap};

/// In the order of the table: the controls, then the application's own memory.
const WAYS: [Way; 6] = Way::FOR_COPIES;

/// What to suggest, best first: the first two keep the application's own memory.
const CURES: [Way; 4] = [Way::Register, Way::Native, Way::HostUsm, Way::SharedUsm];

const NO_ROOM: [ur_result_t; 4] = [
    UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
    UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
    UR_RESULT_ERROR_OUT_OF_RESOURCES,
    UR_RESULT_ERROR_INVALID_USM_SIZE,
];

fn call(way: Way) -> &'static str {
    match way {
        Way::SharedUsm => "urUSMSharedAlloc",
        Way::HostUsm => "urUSMHostAlloc",
        Way::Register => "urUSMHostAllocRegisterExp",
        Way::Native => "native zeMemAllocShared",
        Way::Import => "urUSMImportExp",
        Way::System | Way::Heap => "plain heap",
    }
}

/// What a SYCL program calls to get the memory.
fn sycl_call(way: Way) -> &'static str {
    match way {
        Way::SharedUsm => "malloc_shared",
        Way::HostUsm => "malloc_host",
        Way::Register => "register_host_memory",
        Way::Native => "Level Zero itself",
        Way::Import => "prepare_for_device_copy",
        Way::System | Way::Heap => "malloc or new",
    }
}

/// With system shared USM a kernel may use any host memory, imported or not.
fn is_promised(way: Way, device: &DeviceInfo) -> bool {
    way.serves_kernels() || device.capabilities.has(Capability::SystemUsm)
}

/// Gets, fills and checks memory in one of the [`WAYS`].
#[derive(Serialize, Deserialize)]
struct TryWay {
    way: usize,
    bytes: usize,
}

#[derive(Serialize, Deserialize)]
enum News {
    /// There was no room for the memory.
    NoRoom(String),
    /// The memory is filled, and the kernel is next.
    Filled,
    /// What the kernel read.
    Read(Reading),
}

impl Job for TryWay {
    type Message = News;

    fn run(self, gpu: &Device, send: &mut dyn FnMut(News)) -> Outcome {
        let pattern = gpu.pattern();
        gpu.prepare()?;
        let memory = match gpu.obtain(WAYS[self.way], Size(self.bytes)) {
            Err(no) if no.code().is_some_and(|code| NO_ROOM.contains(&code)) => {
                send(News::NoRoom(no.found));
                return Ok(());
            }
            memory => memory?,
        };
        memory.host_writes(pattern);
        send(News::Filled);
        let reading = gpu.kernel_reading(&memory, pattern, None)?;
        send(News::Read(reading));
        Ok(())
    }
}

job!(TryWay);

/// How one way ended.
enum Seen {
    NotRun(String),
    /// It went wrong before any kernel ran, or after one had read the right data.
    CallFailed(String),
    Read(Reading),
}

struct WayResult {
    way: Way,
    promised: bool,
    seen: Seen,
    diagnosis: Diagnosis,
}

impl WayResult {
    fn worked(&self) -> bool {
        matches!(self.seen, Seen::Read(Reading::Visible))
    }

    fn ran(&self) -> bool {
        !matches!(self.seen, Seen::NotRun(_))
    }

    /// A few words for the table, and the rest for a note below it.
    fn words(&self) -> (&'static str, Option<String>) {
        match &self.seen {
            Seen::NotRun(why) => ("not run", Some(why.clone())),
            Seen::CallFailed(what) => ("a call failed", Some(what.clone())),
            Seen::Read(Reading::Visible) => ("the right data", None),
            Seen::Read(Reading::Zeros) => ("all zeros", None),
            Seen::Read(Reading::Fault(what)) => ("device fault", Some(what.clone())),
            Seen::Read(other) => ("wrong data", Some(other.to_string())),
        }
    }
}

pub(crate) fn introduce(repro: &Repro, document: &mut Document) {
    document.text(
        "A kernel read only zeros, with no error, from heap memory that was imported with \
         prepare_for_device_copy, which is urUSMImportExp in UR \
         (https://github.com/oneapi-src/unified-runtime/issues/2848, with 2 GiB). \
         These steps run for each way to get the memory, each in a process of its own:",
    );
    document.steps(&[
        &format!("Get {} by that call. The last four ways start from untouched, page-aligned heap memory.", repro.size),
        "Only then fill it from the host, with words of which none is zero.",
        "Have a kernel compare every word, and prove that it ran.",
    ]);
}

fn attempt(run: &ScenarioRun<'_>, index: usize) -> WayResult {
    let (way, size, device) = (WAYS[index], run.repro.size, run.target.info());
    let row = |seen, diagnosis| WayResult {
        way,
        promised: is_promised(way, device),
        seen,
        diagnosis,
    };
    if let Err(why) = can_try(way, size, device) {
        return row(Seen::NotRun(why), Diagnosis::default());
    }

    let job = TryWay {
        way: index,
        bytes: size.bytes(),
    };
    let (mut news, mut result) = run.perform(&job);
    let seen = match (news.pop(), mishap(&result.end)) {
        (Some(News::NoRoom(why)), _) => Seen::NotRun(why),
        (Some(News::Read(Reading::Visible)), Some(later)) => {
            Seen::CallFailed(format!("the kernel read the right data, but then: {later}"))
        }
        (Some(News::Read(reading)), _) => {
            let recorded = (reading != Reading::Visible).then(|| run.record(&job));
            result.diagnosis.calls = recorded.flatten().map(|it| it.calls()).unwrap_or_default();
            Seen::Read(reading)
        }
        // On a CPU device, a kernel that faults crashes the process.
        (Some(News::Filled), Some(what)) => Seen::Read(Reading::Fault(what)),
        (None, Some(what)) => Seen::CallFailed(what),
        (_, None) => Seen::NotRun(
            excuse(&result.end)
                .unwrap_or("the worker said nothing")
                .to_owned(),
        ),
    };
    row(seen, result.diagnosis)
}

/// Each way that can be tried, as a part of a C program. Only a way that kernels are promised can fail it.
pub(crate) fn parts(repro: &Repro, target: &Target) -> Result<Vec<Part>, String> {
    let part = |(index, way): (usize, Way)| {
        can_try(way, repro.size, target.info())?;
        let part = repro.part(
            target,
            call(way),
            &TryWay {
                way: index,
                bytes: repro.size.bytes(),
            },
        )?;
        Ok(part.promised(is_promised(way, target.info())))
    };
    let parts = Vec::from_iter(WAYS.into_iter().enumerate().map(part));
    match parts.iter().any(Result::is_ok) {
        true => Ok(parts.into_iter().flatten().collect()),
        false => parts.into_iter().collect(),
    }
}

fn can_try(way: Way, size: Size, device: &DeviceInfo) -> Result<(), String> {
    for need in [vec![Capability::Kernels], way.needs()].concat() {
        device.capabilities.check(need)?;
    }
    if way.allocates() && size.bytes() as u64 >= device.max_allocation {
        return Err(format!(
            "the device's largest allocation is {} MiB",
            device.max_allocation >> 20
        ));
    }
    // Other programs may have grown since the start.
    check_room(size).map_err(|error| error.to_string().replace("\n  help:", ";"))
}

pub(crate) fn run(run: &ScenarioRun<'_>, document: &mut Document) -> (Verdict, String) {
    let rows: Vec<_> = (0..WAYS.len()).map(|index| attempt(run, index)).collect();
    let worked = |way: &Way| rows.iter().any(|row| row.way == *way && row.worked());
    let cure = CURES.into_iter().find(worked);

    let cells = |row: &WayResult| {
        let needs_cure = row.ran() && !(row.promised && row.worked());
        let instead = cure.filter(|_| needs_cure).map_or("", sycl_call);
        let promised = match (row.promised, row.way.serves_kernels()) {
            (true, true) => "yes",
            (true, false) => "yes (system USM)",
            (false, _) => "no, copies only",
        };
        [
            sycl_call(row.way),
            call(row.way),
            row.words().0,
            promised,
            instead,
        ]
        .map(str::to_owned)
        .to_vec()
    };
    document.table(
        &[
            "Memory from",
            "In UR",
            "The kernel read",
            "Promised",
            "Use instead",
        ],
        rows.iter().map(cells),
    );
    document.notes(
        rows.iter()
            .filter_map(|row| Some(format!("{}: {}", call(row.way), row.words().1?))),
    );
    for row in rows.iter().filter(|row| row.ran() && !row.worked()) {
        document.evidence(
            format!("What happened with {}", call(row.way)),
            &row.diagnosis,
        );
    }
    judge(&rows, cure)
}

fn judge(rows: &[WayResult], cure: Option<Way>) -> (Verdict, String) {
    let broken = rows
        .iter()
        .filter(|row| row.promised && row.ran() && !row.worked());
    let broken: Vec<_> = broken
        .map(|row| format!("{} ({})", call(row.way), row.words().0))
        .collect();
    if !broken.is_empty() {
        let list = broken.join(", ");
        return (
            Verdict::Broken,
            format!(
                "A bug in the library or its driver. Kernels are promised this memory, and it failed: {list}."
            ),
        );
    }
    let Some(import) = rows
        .iter()
        .find(|row| row.way == Way::Import)
        .filter(|_| rows.iter().any(WayResult::ran))
    else {
        return (Verdict::NotRun, "Nothing could be tried here.".to_owned());
    };

    let finding = match &import.seen {
        Seen::NotRun(_) => {
            "Not reproduced: prepare_for_device_copy (urUSMImportExp) could not be tried here."
        }
        Seen::CallFailed(_) => "Not reproduced: the import itself failed.",
        _ if import.promised => {
            "Not reproduced: this device has system shared USM, so its kernels may read any host memory. Others have not."
        }
        Seen::Read(Reading::Visible) => {
            "Not reproduced: the kernel read the imported data, but nothing promises that it will."
        }
        Seen::Read(Reading::Zeros) => {
            "Reproduced: after prepare_for_device_copy (urUSMImportExp) the kernel read all zeros, with no error. That breaks no promise, so the bug is the program's."
        }
        Seen::Read(_) => {
            "The same mistake with another symptom: the kernel could not use the imported memory. That breaks no promise, so the bug is the program's."
        }
    };
    let verdict = match import.seen {
        Seen::Read(Reading::Zeros) => Verdict::Reproduced,
        _ => Verdict::Kept,
    };
    let advice = match cure {
        Some(Way::Native) => "For a kernel, pass your pointer to zeMemAllocShared with ZEX_HOST_MEM_ALLOC_FLAG_USE_HOST_PTR, which worked here.".to_owned(),
        Some(way) => format!("For a kernel, use {} ({}), which worked here.", sycl_call(way), call(way)),
        None => "For a kernel, copy the data to device memory.".to_owned(),
    };
    (
        verdict,
        format!("{finding} SYCL and UR describe an import only as an aid to copies. {advice}"),
    )
}
