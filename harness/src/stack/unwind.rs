//! From a snapshot to its frames.

use std::path::Path;

use framehop::aarch64::{PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, Module, Unwinder};
use memcts_reports::Frame;

use super::object_file::ObjectFile;
use super::select::is_system_library;
use super::snapshot::{Mapping, Registers, Snapshot, mappings};

/// Where unwinding stops, in a deep recursion.
const MOST_FRAMES: usize = 1024;

/// The frames of the thread, innermost first.
pub(super) fn frames(snapshot: &Snapshot) -> Vec<Frame> {
    let code = Code(mappings(&snapshot.maps).filter(|it| it.is_code).collect());
    let Registers { pc, sp, fp, lr } = snapshot.registers;
    let is_arm = cfg!(target_arch = "aarch64");
    let mut addresses = Vec::new();
    let (mut first, mut sp) = (Some(FrameAddress::from_instruction_pointer(pc)), sp);
    // A call through a null or stale pointer has made no frame yet, so it is simply undone.
    if code.mapping(pc).is_none() {
        addresses.push(pc);
        let caller = if is_arm { Some(lr) } else { snapshot.word(sp) };
        first = caller.and_then(FrameAddress::from_return_address);
        sp = sp.wrapping_add(if is_arm { 0 } else { 8 });
    }
    if let Some(first) = first {
        addresses.extend(if is_arm {
            let mask = PtrAuthMask::from_max_known_address((1 << 48) - 1);
            let registers = UnwindRegsAarch64::new_with_ptr_auth_mask(mask, lr, sp, fp);
            walk(
                UnwinderAarch64::<_>::new(),
                registers,
                first,
                &code,
                snapshot,
            )
        } else {
            let registers = UnwindRegsX86_64::new(first.address(), sp, fp);
            walk(
                UnwinderX86_64::<_>::new(),
                registers,
                first,
                &code,
                snapshot,
            )
        });
    }
    // A recursion would look the same address up a thousand times.
    let mut known = std::collections::HashMap::new();
    let describe = |address| {
        (known
            .entry(address)
            .or_insert_with(|| code.describe(address)))
        .clone()
    };
    addresses.into_iter().flat_map(describe).collect()
}

/// An address within the current instruction of each frame, from `first` outwards.
fn walk<U>(
    mut unwinder: U,
    mut registers: U::UnwindRegs,
    first: FrameAddress,
    code: &Code,
    snapshot: &Snapshot,
) -> Vec<u64>
where
    U: Unwinder<Module = Module<&'static [u8]>, Cache: Default>,
{
    let (mut addresses, mut loaded, mut cache) = (Vec::new(), Vec::new(), U::Cache::default());
    let mut next = Some(first);
    while let Some(frame) = next.filter(|_| addresses.len() < MOST_FRAMES) {
        let address = frame.address_for_lookup();
        // Beyond code without tables the unwinder guesses, and a wrong guess leads to no code.
        let Some(mapping) = code.mapping(address) else {
            break;
        };
        addresses.push(address);
        if !loaded.contains(&mapping.range)
            && let Some((file, in_file)) = locate(mapping, address)
        {
            let (range, tables) = (mapping.range.clone(), file.unwind_tables.clone());
            let base = address.wrapping_sub(in_file);
            unwinder.add_module(Module::new(String::new(), range.clone(), base, tables));
            loaded.push(range);
        }
        let mut read = |address| snapshot.word(address).ok_or(());
        let caller = unwinder.unwind_frame(frame, &mut registers, &mut cache, &mut read);
        next = (caller.ok().flatten()).and_then(FrameAddress::from_return_address);
    }
    addresses
}

/// The executable mappings of a process.
struct Code<'a>(Vec<Mapping<'a>>);

impl Code<'_> {
    fn mapping(&self, address: u64) -> Option<&Mapping<'_>> {
        self.0.iter().find(|it| it.range.contains(&address))
    }

    /// More than one frame, where functions were inlined.
    fn describe(&self, address: u64) -> Vec<Frame> {
        let mapping = self.mapping(address);
        let mut frame = Frame::default();
        frame.library = mapping.and_then(|it| name_of(it.path));
        let (in_file, places) = match mapping {
            Some(mapping) if let Some((file, in_file)) = locate(mapping, address) => {
                (in_file, file.places(in_file))
            }
            Some(mapping) if frame.library.is_some() => {
                (offset(mapping, address), vec![(None, None)])
            }
            _ => (address, vec![(None, None)]),
        };
        frame.address = format!("{in_file:#x}");
        let named = |(function, source)| {
            let mut frame = frame.clone();
            (frame.function, frame.source) = (function, source);
            frame
        };
        places.into_iter().map(named).collect()
    }
}

pub(super) fn name_of(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_string_lossy().into_owned())
}

fn offset(mapping: &Mapping, address: u64) -> u64 {
    address - mapping.range.start + mapping.offset
}

/// The file that is mapped at `address`, and what that file calls the address.
fn locate(mapping: &Mapping, address: u64) -> Option<(&'static ObjectFile, u64)> {
    let name = name_of(mapping.path).filter(|_| mapping.path.is_absolute())?;
    // The C library's debug information takes long to unpack, and its inner frames are left out.
    let file = ObjectFile::at(mapping.path, !is_system_library(&name))?;
    Some((file, file.address_of(offset(mapping, address))?))
}
