//! What each kernel does, through the page table.

use std::ops::Range;
use std::sync::atomic::{Ordering, fence};
use std::time::Duration;
use std::{slice, thread};

use super::words::{self, Differences, Word};
use super::{Argument, Kernel, Launch, PIXEL_BYTES};
use crate::page_table::{Bus, Engine};
use crate::{Access, Address, Fault};

const PROOF: u32 = 0x600D_F00D;
const REPORT_BYTES: u64 = 32;
const WORD: u64 = size_of::<Word>() as u64;

/// What one group does to the words of a pattern.
struct Group<'a> {
    bus: Bus<'a>,
    seed: u32,
    fills: bool,
    words: u64,
    differences: Differences,
}

impl Group<'_> {
    /// Fills or checks the pattern's words `indices`, the first of which is at `address`.
    fn visit(&mut self, address: Address, indices: Range<u64>) -> Result<(), Fault> {
        let count = indices.end - indices.start;
        let needed = if self.fills {
            Access::ReadWrite
        } else {
            Access::ReadOnly
        };
        self.words += count;
        self.bus.walk(
            address,
            count.saturating_mul(WORD) as usize,
            needed,
            |offset, len, host| {
                let (index, count) = (indices.start + offset as u64 / WORD, len / WORD as usize);
                match (host, self.fills) {
                    (Some(host), true) => {
                        // SAFETY: the span holds `len` bytes, which are the kernel's while it runs.
                        let span = unsafe { slice::from_raw_parts_mut(host.cast(), count) };
                        words::fill(span, self.seed, index);
                    }
                    (Some(host), false) => {
                        // SAFETY: as above.
                        let span = unsafe { slice::from_raw_parts(host.cast(), count) };
                        self.differences.check(span, self.seed, index);
                    }
                    (None, true) => {}
                    (None, false) => self.differences.check_zeros(count as u64, index),
                }
            },
        )
    }
}

/// The part of `0..total` that falls to `group`.
fn share(total: u64, group: u64, groups: u64) -> Range<u64> {
    let each = total.div_ceil(groups);
    group.saturating_mul(each).min(total)..(group + 1).saturating_mul(each).min(total)
}

impl Launch {
    pub(crate) fn run(&self, bus: Bus<'_>) -> Result<(), Fault> {
        // Every kernel's parameters end with the seed and the report.
        let last = self.arguments.len() - 1;
        let (seed, reports) = (self.value(last - 1) as u32, self.value(last));
        let fills = matches!(self.kernel, Kernel::Fill | Kernel::FillImage);
        for index in 0..self.groups {
            let mut group = Group {
                bus,
                seed,
                fills,
                words: 0,
                differences: Differences::default(),
            };
            match self.kernel {
                Kernel::Fill | Kernel::Check => {
                    self.visit_memory(&mut group, index, self.value(0))?
                }
                Kernel::CheckIndirect => {
                    let data = u64::from_le_bytes(bus.read(self.value(0))?);
                    if !self.indirect_access {
                        group.bus.engine = Engine::NotResident;
                    }
                    self.visit_memory(&mut group, index, data)?;
                }
                Kernel::FillImage | Kernel::CheckImage => self.visit_image(&mut group, index)?,
                Kernel::Gate => {
                    group.words = wait_at_gate(bus, self.value(0), self.value(1))?.into()
                }
            }
            bus.write(
                reports.wrapping_add(index * REPORT_BYTES),
                report(&group).as_flattened(),
            )?;
        }
        Ok(())
    }

    pub(crate) fn is_gate(&self) -> bool {
        matches!(self.kernel, Kernel::Gate)
    }

    fn value(&self, index: usize) -> u64 {
        match self.arguments[index] {
            Argument::Value(value) | Argument::Image { address: value, .. } => value,
        }
    }

    fn visit_memory(&self, group: &mut Group<'_>, index: u64, data: Address) -> Result<(), Fault> {
        let indices = share(self.value(2), index, self.groups);
        let first = self.value(1).wrapping_add(indices.start);
        group.visit(data.wrapping_add(first.wrapping_mul(WORD)), indices)
    }

    /// Pixels outside the image read as zeros and are not written.
    fn visit_image(&self, group: &mut Group<'_>, index: u64) -> Result<(), Fault> {
        let Argument::Image { address, shape } = self.arguments[0] else {
            unreachable!("Launch::new checked the arguments");
        };
        let pixel_words = PIXEL_BYTES as u64 / WORD;
        let (row_words, stored_words) = (
            self.value(1) * pixel_words,
            shape.width as u64 * pixel_words,
        );
        for y in share(self.value(2), index, self.groups) {
            let inside = if y < shape.height as u64 {
                row_words.min(stored_words)
            } else {
                0
            };
            let first = y * row_words;
            group.visit(
                address.wrapping_add(y * stored_words * WORD),
                first..first + inside,
            )?;
            group.words += row_words - inside;
            if !group.fills {
                group
                    .differences
                    .check_zeros(row_words - inside, first + inside);
            }
        }
        Ok(())
    }
}

fn report(group: &Group<'_>) -> [[u8; 8]; 4] {
    let (first_index, first_value) = group.differences.first.unwrap_or((u64::MAX, 0));
    let value_and_proof = u64::from(first_value) | u64::from(PROOF ^ group.seed) << 32;
    [
        group.words,
        group.differences.count,
        first_index,
        value_and_proof,
    ]
    .map(u64::to_le_bytes)
}

/// Returns whether the gate opened within `polls` microseconds.
fn wait_at_gate(bus: Bus<'_>, gate: Address, polls: u64) -> Result<bool, Fault> {
    bus.write(gate.wrapping_add(WORD), &1_u32.to_le_bytes())?;
    // Naps are added up instead of timed, so that a suspended process uses up no polls.
    let mut waited = Duration::ZERO;
    while bus.read(gate)? == [0; 4] {
        if waited >= Duration::from_micros(polls) {
            return Ok(false);
        }
        // Naps grow with the wait: a short one ends promptly, and a long one costs no processor.
        let nap = (waited / 8).clamp(Duration::from_micros(10), Duration::from_millis(1));
        thread::sleep(nap);
        waited += nap;
    }
    fence(Ordering::Acquire);
    Ok(true)
}
