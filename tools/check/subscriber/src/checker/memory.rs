//! Making and ending USM, buffers, imports and registrations.

use super::*;

impl Checker {
    pub fn allocated(
        &self,
        process: &dyn Process,
        kind: Kind,
        (context, device): (Handle, Handle),
        span: Span,
    ) {
        let home = (kind == Kind::DeviceUsm).then(|| self.home(process, device));
        let range = Range::new(Object::new(kind, span, process), context, home);
        let mut state = self.state();
        state.ended.ranges.clear(span);
        state.memory.insert(range);
    }

    /// The program has got an address that no call has described, such as that of a buffer. It may
    /// be any that has ended.
    pub fn forget_ended(&self) {
        self.state().ended = Ended::default();
    }

    pub fn buffer_made(&self, process: &dyn Process, buffer: Handle, size: usize) {
        let object = Object::new(Kind::Buffer, Span::new(buffer.0, size), process);
        self.state().buffers.insert(buffer, object);
    }

    pub fn free(&self, process: &dyn Process, context: Handle, pointer: usize) {
        let (site, mut state) = (process.site(), self.state());
        let wrong = |mistake, it: &Range| Finding::new(Action::Free, mistake, Some(&it.object));
        let Some(range) = state.usm_at(pointer, context).cloned() else {
            let ended = state.ended.ranges.at(pointer).cloned();
            let imported = state.loan_at(Kind::Imported, pointer).cloned();
            drop(state);
            let is_not_usm = |_: &Range| process.ask_driver(context, pointer) == Answer::NotUsm;
            // The heap may have taken the address since, but that cannot be freed here either.
            if let Some(ended) = ended.filter(|it| is_not_usm(it) || it.lingers(process, pointer)) {
                process.report(wrong(Mistake::Ended, &ended));
            } else if let Some(imported) = imported.filter(is_not_usm) {
                process.report(wrong(Mistake::WrongCall, &imported));
            }
            return;
        };

        let is_allocation = matches!(
            range.kind(),
            Kind::HostUsm | Kind::DeviceUsm | Kind::SharedUsm
        );
        let mut findings = Vec::new();
        if !is_allocation {
            findings.push(wrong(Mistake::WrongCall, &range));
            // The program takes it to be gone, so it is not also left at exit.
            state.take_opened(pointer, context);
            state.lose_loans(Action::Free, &site, |loan| loan == range.span());
        } else if range.span().start != pointer {
            findings.push(wrong(Mistake::NoMatch, &range));
        } else {
            if state.are_different_contexts(range.context, context) {
                findings.push(wrong(Mistake::OtherContext, &range));
            }
            let span = range.span();
            findings.extend(state.lose_loans(Action::Free, &site, |loan| loan.overlaps(span)));
            // SYCL says that freeing the memory also frees its IPC handles.
            let is_exported = |held: &Held| held.exports.is_some_and(|it| span.contains(it));
            state.held.forget(is_exported);
            state.memory.remove(pointer);
            state.end(range, site);
        }
        drop(state);
        findings.into_iter().for_each(|it| process.report(it));
    }

    /// After a call that was to end the range at `pointer`.
    pub fn ended(&self, process: &dyn Process, context: Handle, pointer: usize, succeeded: bool) {
        let answer = succeeded.then(|| process.ask_driver(context, pointer));
        let ranges = &mut self.state().ended.ranges;
        match (answer, ranges.starting_at(pointer)) {
            (Some(Answer::Usm(span)), Some(range)) => range.lingers_in = Some(span),
            // If the range had ended before, the driver still says so when it is next asked.
            (None, Some(range)) => range.lingers_in = None,
            _ => {}
        }
    }

    /// Before an import or a registration.
    pub fn lend(&self, process: &dyn Process, kind: Kind, span: Span) {
        let action = || Action::Make { kind, span };
        let unit = process.page_size();
        if kind == Kind::Registered && !(span.start | span.size).is_multiple_of(unit) {
            process.report(Finding::new(action(), Mistake::Misaligned { unit }, None));
        }
        self.check(process, |state| {
            let mut live = state.loans.iter().filter(|it| it.object.ended.is_none());
            let other = live.find(|loan| loan.kind() == kind && loan.span().overlaps(span));
            other.map(|other| Finding::new(action(), Mistake::Overlap, Some(&other.object)))
        });
    }

    /// After an import or a registration. The program may go on to undo one that has failed.
    pub fn lent(
        &self,
        process: &dyn Process,
        kind: Kind,
        context: Handle,
        span: Span,
        succeeded: bool,
    ) {
        let mut range = Range::new(Object::new(kind, span, process), context, None);
        range.object.ended = (!succeeded).then(|| range.object.made.clone());
        let mut state = self.state();
        state.ended.ranges.clear(span);
        let is_replaced = |old: &Range| old.object.ended.is_some() && old.span().overlaps(span);
        state.loans.retain(|old| !is_replaced(old));
        state.loans.push(range);
    }

    /// Before a release or an unregistration.
    pub fn take_back(&self, process: &dyn Process, kind: Kind, context: Handle, pointer: usize) {
        let site = process.site();
        self.check(process, |state| {
            let wrong = |mistake, object| Finding::new(Action::End { kind }, mistake, object);
            let matches = state.loans.iter().enumerate();
            let matches = matches.filter(|(_, it)| it.kind() == kind && it.span().start == pointer);
            let best =
                matches.min_by_key(|(_, it)| (it.object.ended.is_some(), it.context != context));
            let Some((index, _)) = best else {
                let around = state.loan_at(kind, pointer).map(|loan| &loan.object);
                return Some(wrong(Mistake::NoMatch, around));
            };
            let loan = state.loans.swap_remove(index);
            let finding = (state.are_different_contexts(loan.context, context))
                .then(|| wrong(Mistake::OtherContext, Some(&loan.object)));
            if kind == Kind::Registered && loan.object.ended.is_none() {
                state.end(loan, site);
            }
            finding
        });
    }

    /// The smallest range that holds every import and registration.
    pub fn lent_addresses(&self) -> Span {
        let state = self.state();
        let spans = || state.loans.iter().map(Range::span);
        let start = spans().map(|span| span.start).min().unwrap_or(0);
        Span::new(start, spans().map(Span::end).max().unwrap_or(0) - start)
    }

    /// Before a block goes back to the heap. A range that was rounded out to whole pages also covers
    /// the neighbours of its block, so touching the range is not enough.
    pub fn heap_freed(&self, process: &dyn Process, block: Span) {
        self.host_freed(process, |loan| {
            loan.start == block.start || (block.contains(loan.start) && loan.end() <= block.end())
        });
    }

    pub fn pages_unmapped(&self, process: &dyn Process, pages: Span) {
        self.host_freed(process, |loan| loan.overlaps(pages));
    }

    fn host_freed(&self, process: &dyn Process, is_lost: impl Fn(Span) -> bool) {
        if self.state().loans.iter().any(|loan| is_lost(loan.span())) {
            let site = process.site();
            self.check(process, |it| {
                it.lose_loans(Action::HostFree, &site, is_lost)
            });
        }
    }
}

impl Range {
    /// Whether the driver still knows an ended range only because it did so right after its end.
    pub(super) fn lingers(&self, process: &dyn Process, address: usize) -> bool {
        let is_same = |span| process.ask_driver(self.context, address) == Answer::Usm(span);
        self.lingers_in.is_some_and(is_same)
    }
}

impl State {
    /// The loans stay, so that a release that comes late is not a second finding.
    fn lose_loans(
        &mut self,
        action: Action,
        site: &Arc<Site>,
        is_lost: impl Fn(Span) -> bool,
    ) -> Vec<Finding> {
        let objects = self.loans.iter_mut().map(|loan| &mut loan.object);
        let lose = |object: &mut Object| {
            let finding = Finding::new(action.clone(), Mistake::StillLent, Some(object));
            object.ended = Some(site.clone());
            finding
        };
        let lost = objects.filter(|object| object.ended.is_none() && is_lost(object.span));
        lost.map(lose).collect()
    }
}
