//! Launches, copies and fills.
//!
//! Under the lock a pointer is only looked up. What looks wrong there is then confirmed with the
//! driver and with Linux, since the program may have made memory behind UR's back.

use super::*;
use crate::finding::Role;
use crate::spirv::Follows;

/// The memory on one side of a copy or a fill.
#[derive(Clone, Copy)]
pub enum Side {
    Pointer(usize),
    /// A buffer, and an offset in it.
    Buffer(Handle, usize),
}

/// Why a pointer looks wrong.
enum Suspicion {
    Certain(Mistake, Object),
    OtherDevice(Home, Object),
    Ended(Range),
    Unknown,
}

impl Checker {
    /// `given` are the words of the arguments that come with the launch.
    pub fn launch(
        &self,
        process: &dyn Process,
        queue: Handle,
        kernel: Handle,
        given: impl Iterator<Item = Word>,
    ) {
        let state = self.state();
        let (Some(queue), Some(kernel)) = (state.queues.get(queue), state.kernels.get(kernel))
        else {
            return;
        };
        let suspects = kernel
            .words
            .iter()
            .copied()
            .chain(given)
            .filter_map(|word| {
                let suspicion = state.suspect_argument(queue, word.value)?;
                let is_end = state.usm_at(word.value - 1, queue.context).is_some();
                (kernel.code.known(word) != Some(Follows::Never))
                    .then_some((word, suspicion, is_end))
            });
        let suspects: Vec<_> = suspects.collect();
        if suspects.is_empty() {
            return;
        }
        let (queue, code) = (queue.clone(), kernel.code.clone());
        drop(state);

        for (word, suspicion, is_end) in suspects {
            let is_unknown = matches!(suspicion, Suspicion::Unknown);
            if is_unknown && queue.device.1.system_usm && !process.is_given_up(word.value) {
                continue;
            }
            let is_pointer = match (code.follows(word), word.member) {
                (Follows::Never, _) => false,
                // Just past an allocation there may be another, or nothing.
                (follows, _) if is_end && !suspicion.starts_at(word.value, follows) => false,
                (Follows::Yes, _) | (Follows::Perhaps, None) => true,
                (Follows::Perhaps, Some(_)) => !is_unknown && !suspicion.may_be_padding(word),
            };
            let confirmed =
                is_pointer.then(|| self.confirm(process, &queue, word.value, suspicion));
            if let Some((mistake, object)) = confirmed.flatten() {
                let action = Action::Launch {
                    kernel: code.name.clone(),
                    argument: word.argument,
                    member: word.member,
                };
                process.report(queue.finding(action, mistake, object));
            }
        }
    }

    fn confirm(
        &self,
        process: &dyn Process,
        queue: &Queue,
        address: usize,
        suspicion: Suspicion,
    ) -> Option<(Mistake, Option<Object>)> {
        let is_plain = || {
            !queue.device.1.system_usm
                && process.ask_driver(queue.context, address) == Answer::NotUsm
                && process.is_host_memory(address)
        };
        match suspicion {
            Suspicion::Certain(mistake, object) => Some((mistake, Some(object))),
            Suspicion::OtherDevice(Home(peer, facts), object) => {
                let owner = facts.name.clone();
                let can_enable = process.can_enable_peer(queue.device.0, peer);
                Some((Mistake::OtherDevice { owner, can_enable }, Some(object)))
            }
            Suspicion::Ended(range) if range.kind() == Kind::Registered => {
                is_plain().then_some((Mistake::Ended, Some(range.object)))
            }
            // Wrong either way. That the heap has given out this very address is the less likely.
            Suspicion::Ended(range) if range.span().start == address && is_plain() => {
                Some((Mistake::Ended, Some(range.object)))
            }
            Suspicion::Ended(range) if self.is_still_ended(process, &range, address) => {
                Some((Mistake::Ended, Some(range.object)))
            }
            Suspicion::Unknown if process.is_given_up(address) => {
                let is_usm = process.ask_driver(queue.context, address) != Answer::NotUsm;
                (!is_usm).then_some((Mistake::GivenUp { address }, None))
            }
            Suspicion::Ended(_) | Suspicion::Unknown => {
                is_plain().then_some((Mistake::Plain { address }, None))
            }
        }
    }

    /// Forgets the range if a native allocation or the heap has taken its address.
    fn is_still_ended(&self, process: &dyn Process, range: &Range, address: usize) -> bool {
        let is_unused = || {
            process.ask_driver(range.context, address) == Answer::NotUsm
                && !process.is_host_memory(address)
        };
        let is_still_ended = range.lingers(process, address) || is_unused();
        if !is_still_ended {
            self.state().ended.ranges.remove(range.span().start);
        }
        is_still_ended
    }

    pub fn transfer(
        &self,
        process: &dyn Process,
        queue: Handle,
        role: Role,
        side: Side,
        size: usize,
    ) {
        let state = self.state();
        let Some(queue) = state.queues.get(queue).filter(|_| size > 0) else {
            return;
        };
        let (address, suspicion) = match side {
            Side::Pointer(pointer) => {
                let span = Span::new(pointer, size);
                (pointer, state.suspect_transfer(queue, span))
            }
            Side::Buffer(buffer, offset) => {
                let buffer = state.buffers.get(buffer);
                let short = buffer.filter(|it| offset.saturating_add(size) > it.span.size);
                let past =
                    |it: &Object| Suspicion::Certain(Mistake::PastEnd { offset }, it.clone());
                (0, short.map(past))
            }
        };
        let Some(suspicion) = suspicion else { return };
        let queue = queue.clone();
        drop(state);

        let (mistake, object) = match suspicion {
            Suspicion::Certain(mistake, object) => (mistake, object),
            Suspicion::Ended(range) if self.is_still_ended(process, &range, address) => {
                (Mistake::Ended, range.object)
            }
            _ => return,
        };
        process.report(queue.finding(Action::Transfer { role, size }, mistake, Some(object)));
    }
}

impl Queue {
    fn finding(&self, action: Action, mistake: Mistake, object: Option<Object>) -> Finding {
        Finding {
            device: Some(self.device.1.clone()),
            ..Finding::new(action, mistake, object.as_ref())
        }
    }
}

impl Suspicion {
    fn span(&self) -> Option<Span> {
        match self {
            Self::Certain(_, object) | Self::OtherDevice(_, object) => Some(object.span),
            Self::Ended(range) => Some(range.span()),
            Self::Unknown => None,
        }
    }

    /// Whether the kernel surely follows a pointer to the first byte of the suspect range. A pool
    /// puts allocations side by side, so that is often also the end of a sound one.
    fn starts_at(&self, address: usize, follows: Follows) -> bool {
        follows == Follows::Yes && self.span().is_some_and(|span| span.start == address)
    }

    /// A small number, beside padding that still holds the upper half of some pointer.
    fn may_be_padding(&self, word: Word) -> bool {
        (word.value as u32) < 1 << 24 && self.span().is_none_or(|it| it.start != word.value)
    }
}

impl State {
    fn suspect_argument(&self, queue: &Queue, address: usize) -> Option<Suspicion> {
        let Home(device, facts) = &queue.device;
        let certain = |mistake, it: &Range| Some(Suspicion::Certain(mistake, it.object.clone()));
        if let Some(range) = self.usm_at(address, queue.context) {
            if range.kind() == Kind::Registered && facts.system_usm {
                return None;
            }
            if self.are_different_contexts(range.context, queue.context) {
                return certain(Mistake::OtherContext, range);
            }
            if range.barred {
                return certain(Mistake::NoAccess, range);
            }
            let home = range.home.as_ref()?;
            let reaches = |Home(peer, theirs): &Home| {
                let pairs = [(*device, *peer), (Handle(facts.root), Handle(theirs.root))];
                theirs.root == facts.root || pairs.iter().any(|it| self.peers.contains(it))
            };
            // One pointer may have been opened for several devices.
            let opened = self.opened.iter().filter(|it| it.span().contains(address));
            let mut homes = opened.flat_map(|it| &it.home).chain([home]);
            return (!homes.any(reaches))
                .then(|| Suspicion::OtherDevice(home.clone(), range.object.clone()));
        }
        if let Some(import) = self.loan_at(Kind::Imported, address) {
            return certain(Mistake::Imported, import).filter(|_| !facts.system_usm);
        }
        self.suspect_gap(address).or(Some(Suspicion::Unknown))
    }

    fn suspect_transfer(&self, queue: &Queue, span: Span) -> Option<Suspicion> {
        let certain = |mistake, it: &Range| Some(Suspicion::Certain(mistake, it.object.clone()));
        let Some(range) = self.usm_at(span.start, queue.context) else {
            // Memory that is no longer registered is still the host's, and so can be copied.
            let is_host = |it: &Suspicion| matches!(it, Suspicion::Ended(it) if it.kind() == Kind::Registered);
            return self.suspect_gap(span.start).filter(|it| !is_host(it));
        };
        // So can the host and shared USM of another context.
        if range.home.is_some() && self.are_different_contexts(range.context, queue.context) {
            return certain(Mistake::OtherContext, range);
        }
        let mut last = range;
        while last.span().end() < span.end() || last.barred {
            if last.barred {
                return certain(Mistake::NoAccess, last);
            }
            let next = self.usm_at(last.span().end(), queue.context);
            last = match (last.kind(), next) {
                // Its true size is not known.
                (Kind::OpenedMemory, _) if last.span().size == 1 => return None,
                (Kind::Mapped | Kind::Registered, Some(next)) if next.kind() == last.kind() => next,
                _ => {
                    let offset = span.start - range.span().start;
                    return certain(Mistake::PastEnd { offset }, range);
                }
            };
        }
        None
    }

    /// For an address that is not USM now.
    fn suspect_gap(&self, address: usize) -> Option<Suspicion> {
        let ended = self.ended.ranges.at(address);
        let Some(reservation) = self.reservations.at(address) else {
            return ended.cloned().map(Suspicion::Ended);
        };
        if let Some(unmapped) = ended {
            return Some(Suspicion::Certain(Mistake::Ended, unmapped.object.clone()));
        }
        // A sparse array is passed by its base, whichever of its parts are mapped.
        let mut mappings = self.memory.overlapping(reservation.span());
        (mappings.next().is_none())
            .then(|| Suspicion::Certain(Mistake::NotMapped, reservation.object.clone()))
    }
}
