//! Reservations, physical memory and mappings.

use super::*;

impl Checker {
    pub fn reserved(&self, process: &dyn Process, context: Handle, span: Span) {
        let range = Range::new(Object::new(Kind::Reserved, span, process), context, None);
        let mut state = self.state();
        state.ended.ranges.clear(span);
        state.reservations.insert(range);
    }

    pub fn free_reservation(&self, process: &dyn Process, span: Span) {
        let (site, mut state) = (process.site(), self.state());
        if let Some(range) = state.reservations.remove(span.start) {
            state.memory.clear(range.span());
            state.end(range, site);
        }
    }

    /// Before physical memory is created.
    pub fn make_physical(&self, process: &dyn Process, place: (Handle, Handle), size: usize) {
        let unit = process.granularity(place.0, place.1);
        if let Some(unit) = unit.filter(|&unit| !size.is_multiple_of(unit)) {
            let (kind, span) = (Kind::Physical, Span::new(0, size));
            let action = Action::Make { kind, span };
            process.report(Finding::new(action, Mistake::Misaligned { unit }, None));
        }
    }

    /// The size of opened memory is not known, and is given as zero.
    pub fn physical_made(
        &self,
        process: &dyn Process,
        kind: Kind,
        (context, device): (Handle, Handle),
        (physical, size): (Handle, usize),
    ) {
        let held = Held {
            object: Object::new(kind, Span::new(physical.0, size), process),
            home: Some((
                self.home(process, device),
                process.granularity(context, device),
            )),
            exports: None,
        };
        self.state().hold(held);
    }

    pub fn retain_physical(&self, physical: Handle) {
        self.state().held.retain(physical);
    }

    /// Before `span` is mapped to physical memory, from `offset` on.
    pub fn map(&self, process: &dyn Process, span: Span, physical: Handle, offset: usize) {
        self.check(process, |state| {
            let kind = Kind::Mapped;
            let wrong =
                |mistake, object| Some(Finding::new(Action::Make { kind, span }, mistake, object));
            if let Some(closed) = state.dropped(physical) {
                return wrong(Mistake::Ended, Some(closed));
            }
            if let Some(other) = state.memory.overlapping(span).next() {
                return wrong(Mistake::Overlap, Some(&other.object));
            }
            let held = state.held.get(physical)?;
            let unit = held.home.as_ref().and_then(|(_, unit)| *unit);
            let numbers = [span.start, span.size, offset];
            if let Some(unit) = unit.filter(|unit| numbers.iter().any(|it| it % unit != 0)) {
                return wrong(Mistake::Misaligned { unit }, None);
            }
            let needed = offset.saturating_add(span.size);
            if held.object.kind == Kind::Physical && needed > held.object.span.size {
                return wrong(Mistake::PastEnd { offset }, Some(&held.object));
            }
            let first = state.reservations.at(span.start)?;
            if state.reservations.at(span.end() - 1).is_some() || span.size == 0 {
                return None;
            }
            let offset = span.start - first.span().start;
            wrong(Mistake::PastEnd { offset }, Some(&first.object))
        });
    }

    pub fn mapped(
        &self,
        process: &dyn Process,
        context: Handle,
        span: Span,
        physical: Handle,
        barred: bool,
    ) {
        let (object, mut state) = (Object::new(Kind::Mapped, span, process), self.state());
        let home = state.held.get(physical).and_then(|held| held.home.clone());
        let range = Range::new(object, context, home.map(|(home, _)| home));
        state.ended.ranges.clear(span);
        state.memory.insert(Range { barred, ..range });
    }

    /// A mapping that is barred only in part counts as usable.
    pub fn access_set(&self, span: Span, barred: bool) {
        let memory = &mut self.state().memory;
        for mut range in memory.clear(span) {
            let is_whole = span.start <= range.span().start && range.span().end() <= span.end();
            range.barred = barred && (is_whole || range.barred);
            memory.insert(range);
        }
    }

    pub fn unmap(&self, process: &dyn Process, span: Span) {
        let site = process.site();
        self.check(process, |state| {
            let mut finding = None;
            for range in state.memory.clear(span) {
                if span.start <= range.span().start && range.span().end() <= span.end() {
                    state.end(range, site.clone());
                } else {
                    let action = Action::End { kind: Kind::Mapped };
                    finding = Some(Finding::new(action, Mistake::NoMatch, Some(&range.object)));
                    state.memory.insert(range);
                }
            }
            finding
        });
    }
}
