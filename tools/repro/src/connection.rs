//! The matrix of endpoints around a target, each claim beside what was measured.

use memcts_emit_c::Part;
use memcts_fixtures::{Class, Connection, Device, MemoryKind, Outcome, Pair, Pairing, Size};
use memcts_harness::{Job, JobEnd, Target, job};
use serde::{Deserialize, Serialize};

use crate::{Document, Repro, ScenarioRun, Verdict, excuse, mishap};

pub(crate) const SIZE: Size = Size::HUGE_PAGE;

/// Every cell of the matrix, in the same order in every worker.
fn cells(gpu: &Device) -> Outcome<Vec<(Pair, MemoryKind)>> {
    let mut cells = Vec::new();
    for pairing in Pairing::ALL {
        for pair in gpu.pairs(pairing)? {
            let kinds = MemoryKind::ALL
                .into_iter()
                .filter(|&kind| pair.supports(kind));
            cells.extend(kinds.map(|kind| (pair.clone(), kind)));
        }
    }
    Ok(cells)
}

/// Measures the cells from this one on, and stops at the first broken claim, which may have lost
/// the device.
#[derive(Serialize, Deserialize)]
struct MeasureFrom(usize);

impl Job for MeasureFrom {
    /// Each cell is sent before it is measured, so that a crash can be assigned to it, and again
    /// after.
    type Message = Connection;

    fn run(self, gpu: &Device, send: &mut dyn FnMut(Connection)) -> Outcome {
        for (pair, kind) in cells(gpu)?.into_iter().skip(self.0) {
            send(pair.cell(kind)?);
            let (cell, verdict) = pair.measure(kind, SIZE)?;
            send(cell);
            verdict?;
        }
        Ok(())
    }
}

job!(MeasureFrom);

/// Tries a class above a cell's claim, which is undefined.
#[derive(Serialize, Deserialize)]
struct TryClass {
    cell: usize,
    class: Class,
}

impl Job for TryClass {
    type Message = ();

    fn run(self, gpu: &Device, _: &mut dyn FnMut(())) -> Outcome {
        let (pair, kind) = cells(gpu)?.swap_remove(self.cell);
        pair.reaches_by(self.class, kind, SIZE)
    }
}

job!(TryClass);

/// The matrix up to its first broken claim, as the one part of a C program.
pub(crate) fn parts(repro: &Repro, target: &Target) -> Result<Vec<Part>, String> {
    Ok(vec![repro.part(target, "the matrix", &MeasureFrom(0))?])
}

pub(crate) fn introduce(repro: &Repro, document: &mut Document) {
    document.text(
        "An endpoint is a device in a context: its own, a second one of its own, or the joint \
         context of its platform's devices. For each ordered pair and each kind of memory:",
    );
    document.steps(&[
        "Ask the library for the class, or derive it from what UR promises. Device USM gets peer access where that is possible.",
        &format!("Place {SIZE} on the first endpoint, and have a kernel there fill it."),
        "Reach it from the second: with a kernel for UNIFIED, a direct copy for MIGRATABLE, or a copy through the host for NONE.",
        match repro.probe_undefined {
            true => "If that fails, try each lower class; if it works, each higher one, in a process of its own.",
            false => "If that fails, try each lower class. Higher ones are undefined; --probe-undefined tries them.",
        },
    ]);
}

pub(crate) fn run(run: &ScenarioRun<'_>, document: &mut Document) -> (Verdict, String) {
    let (mut matrix, mut broken) = (Vec::<Connection>::new(), Vec::new());
    let mut evidence = Document::default();
    let stopped = loop {
        let (sent, result) = run.perform(&MeasureFrom(matrix.len()));
        matrix.extend(sent.chunks(2).filter_map(<[_]>::last).cloned());
        match (mishap(&result.end), sent.last()) {
            (Some(what), Some(cell)) => {
                let place = format!("{} from {} to {}", cell.memory, cell.from, cell.to);
                evidence.evidence(format!("What happened with {place}"), &result.diagnosis);
                broken.push(format!("{place}: {what}"));
            }
            (Some(what), None) => {
                evidence.evidence("What happened", &result.diagnosis);
                broken.push(format!("making the contexts: {what}"));
                break None;
            }
            (None, _) => break excuse(&result.end).map(str::to_owned),
        }
    };
    if run.repro.probe_undefined {
        probe_higher_classes(run, &mut matrix);
    }
    if !matrix.is_empty() {
        tabulate(&matrix, document);
    }
    document.notes(broken.iter().cloned());
    document.append(evidence);

    let (failed, all) = (broken.len(), matrix.len());
    let verdict = match stopped {
        _ if failed > 0 => Verdict::Broken,
        None if all > 0 => Verdict::Kept,
        _ => Verdict::NotRun,
    };
    let words = match stopped {
        _ if failed > 0 => {
            format!("A bug in the library or its driver: {failed} of {all} claims did not hold.")
        }
        Some(why) => format!("The matrix could not be finished: {why}."),
        None if all == 0 => {
            "Nothing could be measured: the device runs none of the kernels.".to_owned()
        }
        None => {
            format!("All {all} claims held. Use memory directly only where UNIFIED is claimed.")
        }
    };
    (verdict, words)
}

fn probe_higher_classes(run: &ScenarioRun<'_>, matrix: &mut [Connection]) {
    for (index, cell) in matrix
        .iter_mut()
        .enumerate()
        .filter(|(_, it)| it.measured == Some(it.claimed))
    {
        let works =
            |&class: &Class| run.perform(&TryClass { cell: index, class }).1.end == JobEnd::Done;
        let mut higher = Class::ALL.into_iter().filter(|&class| class > cell.claimed);
        cell.measured = higher.find(works).or(cell.measured);
    }
}

fn tabulate(matrix: &[Connection], document: &mut Document) {
    let row = |pair: &[Connection]| {
        let words = |kind| match pair.iter().find(|cell| cell.memory == kind) {
            None => "unsupported".to_owned(),
            Some(cell) => match (cell.claimed, cell.measured) {
                (claimed, Some(found)) if found >= claimed => format!("{claimed} / {found}"),
                (claimed, Some(found)) => format!("{claimed} / only {found}"),
                (claimed, None) => format!("{claimed} / nothing"),
            },
        };
        [pair[0].from.clone(), pair[0].to.clone()]
            .into_iter()
            .chain(MemoryKind::ALL.map(words))
            .collect()
    };
    document.text(format!(
        "Each cell is claimed / measured. The claims are {}.",
        matrix[0].claim
    ));
    let pairs = matrix.chunk_by(|a, b| (&a.from, &a.to) == (&b.from, &b.to));
    document.table(
        &["From", "To", "Buffer", "Image", "Device USM"],
        pairs.map(row),
    );
}
