//! IPC handles, and what is opened from them.

use super::tables::REMEMBERED;
use super::*;

impl Checker {
    /// After a Get, or the Open of an event. `exports` is the USM that the handle names.
    pub fn handle_made(
        &self,
        process: &dyn Process,
        kind: Kind,
        handle: Handle,
        exports: Option<usize>,
    ) {
        let mut object = Object::new(kind, Span::new(handle.0, 0), process);
        let mut state = self.state();
        let exported = exports.and_then(|address| state.memory.at(address));
        object.span.size = exported.map_or(0, |range| range.span().size);
        state.hold(Held {
            object,
            home: None,
            exports,
        });
    }

    /// Before a Put, or the release or Close of physical memory.
    pub fn drop_handle(&self, process: &dyn Process, kind: Kind, handle: Handle) {
        let site = process.site();
        self.check(process, |state| {
            if let Some(gone) = state.dropped(handle) {
                let action = Action::End { kind };
                return Some(Finding::new(action, Mistake::Ended, Some(gone)));
            }
            let mut object = state.held.release(handle)?.object;
            object.ended = Some(site);
            if state.dropped.len() == REMEMBERED {
                state.dropped.pop_front();
            }
            state.dropped.push_back(object);
            None
        });
    }

    pub fn opened(&self, process: &dyn Process, place: (Handle, Handle), pointer: usize) {
        // A handle does not tell its size. The driver's allocation may be a pool's larger block.
        let size = match process.ask_driver(place.0, pointer) {
            Answer::Usm(block) if block.contains(pointer) => block.end() - pointer,
            _ => 0,
        };
        let span = Span::new(pointer, size.max(1));
        let object = Object::new(Kind::OpenedMemory, span, process);
        let range = Range::new(object, place.0, Some(self.home(process, place.1)));
        let mut state = self.state();
        state.ended.ranges.clear(span);
        state.opened.push(range);
    }

    pub fn close(&self, process: &dyn Process, context: Handle, pointer: usize) {
        let site = process.site();
        self.check(process, |state| {
            let kind = Kind::OpenedMemory;
            let wrong = |mistake, range: Option<&Range>| {
                let object = range.map(|range| &range.object);
                Some(Finding::new(Action::End { kind }, mistake, object))
            };
            if let Some(range) = state.take_opened(pointer, context) {
                state.end(range, site);
                return None;
            }
            let closed = state.ended.ranges.at(pointer);
            match state.usm_at(pointer, context) {
                Some(range) if range.kind() != kind => wrong(Mistake::WrongCall, Some(range)),
                _ if closed.is_some_and(|it| it.kind() == kind) => wrong(Mistake::Ended, closed),
                around => wrong(Mistake::NoMatch, around),
            }
        });
    }
}

impl State {
    /// A library may give the same handle for each Get of one object.
    pub(super) fn hold(&mut self, held: Held) {
        let handle = Handle(held.object.span.start);
        self.dropped.retain(|gone| gone.span.start != handle.0);
        if !self.held.retain(handle) {
            self.held.insert(handle, held);
        }
    }

    pub(super) fn dropped(&self, handle: Handle) -> Option<&Object> {
        self.dropped.iter().find(|gone| gone.span.start == handle.0)
    }

    pub(super) fn take_opened(&mut self, pointer: usize, context: Handle) -> Option<Range> {
        let matches = self.opened.iter().enumerate();
        let matches = matches.filter(|(_, range)| range.span().start == pointer);
        let (index, _) = matches.min_by_key(|(_, range)| range.context != context)?;
        Some(self.opened.swap_remove(index))
    }
}
