//! Carrying the last nights from one report to the next.

mod flake;
mod summary;
mod trend;
mod view;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(crate) use summary::{Lasting, times};
pub(crate) use trend::Shift;
pub(crate) use view::TargetView;

use crate::model::nights::{Absent, Break, Mark, Marks, Onset, Record, TargetNights, Trend};
use crate::{Benchmark, Report, Series};

/// How many nights a report remembers, its own included.
pub(crate) const NIGHTS: usize = 30;

/// What tonight's figures showed of one series that earlier nights measured too.
pub(crate) struct Compared<'a> {
    pub benchmark: &'a Benchmark,
    pub series: &'a Series,
    pub shift: Option<Shift>,
}

impl TargetView<'_> {
    /// The target's nights as its report has them, or else just the report's own night.
    pub fn nights(&self) -> TargetNights {
        let Some(mut nights) = self.kept.cloned() else {
            return self.first_night();
        };
        // A merge may have added benchmarks to a report that had its nights already.
        nights.note_figures(self);
        nights
    }

    /// The report's own night, as the first on record.
    pub fn first_night(&self) -> TargetNights {
        let mut nights = TargetNights {
            target: self.target.id.clone(),
            nights: vec![self.night.clone()],
            ..TargetNights::default()
        };
        nights.note_figures(self);
        nights
    }

    /// The marks of `case` on each of `nights`, of which this is the last.
    pub fn marks(&self, nights: &TargetNights, case: &str) -> Vec<Mark> {
        match nights.records.get(case) {
            Some(record) => record.marks.0.clone(),
            None => nights.steady(self.mark(case)).collect(),
        }
    }

    /// The nights to remember of this target, when a later report lacks it.
    pub fn missed(&self) -> Option<TargetNights> {
        let mut nights = self.nights();
        for case in self.results.keys() {
            let marks = Marks(self.marks(&nights, case));
            let flake_rate = None;
            let record = nights.records.entry((*case).to_owned());
            record.or_insert(Record { marks, flake_rate });
        }
        let missed = nights.absent.as_ref().map_or(0, |it| it.missed.min(NIGHTS)) + 1;
        nights.absent = Some(Absent {
            missed,
            target: self.target.clone(),
        });
        (missed < NIGHTS).then_some(nights)
    }
}

impl TargetNights {
    /// These nights, whose last is `last`, followed by `tonight`.
    pub fn followed_by<'a>(
        &self,
        last: &TargetView,
        tonight: &TargetView<'a>,
    ) -> (Self, Vec<Compared<'a>>) {
        let dropped = (self.nights.len() + 1).saturating_sub(NIGHTS);
        let mut next = Self {
            target: tonight.target.id.clone(),
            nights: [
                &self.nights[dropped..],
                std::slice::from_ref(&tonight.night),
            ]
            .concat(),
            trends: self.trends.clone(),
            ..Self::default()
        };
        let mut began = BTreeMap::<_, BTreeSet<_>>::new();
        // Nearly all cases have no record and end as they did, and those need no more thought.
        let is_steady = |case: &str, mark: Mark| !mark.is_failure() && last.mark(case) == mark;
        let results = tonight.results.iter();
        let moved = results.filter(|(case, it)| !is_steady(case, Mark::of(it)));
        let gone = last.results.keys();
        let gone = gone.filter(|case| !tonight.results.contains_key(*case));
        let recorded = self.records.keys().map(String::as_str);
        let cases = BTreeSet::from_iter(moved.map(|it| it.0).chain(gone).copied().chain(recorded));
        for case in cases {
            let (mut marks, mark) = (last.marks(self, case), tonight.mark(case));
            let before = marks.iter().rposition(|it| it.status().is_some());
            if mark.is_failure() && before.is_none_or(|night| !marks[night].is_failure()) {
                began.entry(before).or_default().insert(case);
            }
            marks.drain(..dropped);
            marks.push(mark);
            let flake_rate = (marks.iter().any(|it| it.is_failure()))
                .then(|| flake::rate(&marks, &next.nights))
                .flatten();
            if flake_rate.is_some() || !next.steady(mark).eq(marks.iter().copied()) {
                let marks = Marks(marks);
                let record = Record { marks, flake_rate };
                next.records.insert(case.to_owned(), record);
            }
        }

        let still_fails = |case: &String| {
            let marks = tonight.marks(&next, case);
            let status = marks.iter().rev().find_map(|it| it.status());
            status.is_some_and(|it| it.is_failure())
        };
        let mut breaks = self.breaks.clone();
        for lasting in &mut breaks {
            lasting.cases.retain(still_fails);
        }
        breaks.retain(|it| !it.cases.is_empty());
        breaks.extend(began.into_iter().map(|(before, cases)| Break {
            onset: Onset {
                first: tonight.night.clone(),
                before: before.map(|night: usize| self.nights[night].clone()),
            },
            cases: cases.into_iter().map(str::to_owned).collect(),
        }));
        next.breaks = breaks;

        next.trends.iter_mut().for_each(|it| it.slide(dropped));
        next.trends.retain(|it| !it.sizes.is_empty());
        let compared = next.compare_figures(tonight);
        next.note_figures(tonight);
        (next, compared)
    }

    /// The marks of a case that always ends in one way.
    pub fn steady(&self, mark: Mark) -> impl Iterator<Item = Mark> {
        let nights = self.nights.iter();
        nights.map(move |it| if it.no_cases { Mark::Missing } else { mark })
    }

    /// The flake rate of `case`, if it is a known flake.
    pub fn flake_rate(&self, case: &str) -> Option<f32> {
        self.records.get(case)?.flake_rate
    }

    fn trend_positions(&self) -> HashMap<(String, String), usize> {
        let names = |it: &Trend| (it.benchmark.clone(), it.series.clone());
        self.trends.iter().map(names).zip(0..).collect()
    }

    fn compare_figures<'a>(&mut self, tonight: &TargetView<'a>) -> Vec<Compared<'a>> {
        let positions = self.trend_positions();
        let compare = |(benchmark, series): (&'a Benchmark, &'a Series)| {
            let position = positions.get(&(benchmark.id.clone(), series.name.clone()))?;
            let (trend, points) = (&mut self.trends[*position], &series.points);
            trend.can_compare(points, benchmark.unit).then(|| Compared {
                benchmark,
                series,
                shift: trend.judge(points, benchmark.unit, &self.nights),
            })
        };
        tonight.series().filter_map(compare).collect()
    }

    fn note_figures(&mut self, tonight: &TargetView) {
        let mut positions = self.trend_positions();
        for (benchmark, series) in tonight.series().filter(|it| !it.1.points.is_empty()) {
            let position = positions.entry((benchmark.id.clone(), series.name.clone()));
            let position = *position.or_insert_with(|| {
                self.trends.push(Trend {
                    benchmark: benchmark.id.clone(),
                    series: series.name.clone(),
                    ..Trend::default()
                });
                self.trends.len() - 1
            });
            self.trends[position].note(&series.points, self.nights.len());
        }
    }

    /// Says what is wrong with nights that were read from a file.
    pub fn check(&self) -> Result<(), String> {
        let nights = self.nights.len();
        let sizes = || self.trends.iter().flat_map(|it| &it.sizes);
        let marks = self.records.values().map(|it| it.marks.0.len());
        let mut lengths = marks.chain(sizes().map(|it| it.medians.len()));
        let mut figures = sizes().flat_map(|it| it.medians.iter().flatten().chain([&it.spread]));
        let problem = if nights == 0 {
            "are an empty list"
        } else if lengths.any(|length| length != nights) {
            "are not as many as the entries of a record or trend"
        } else if figures.any(|figure| !(figure.is_normal() && *figure > 0.0)) {
            "hold a figure that is not positive"
        } else {
            return Ok(());
        };
        Err(format!("the nights of {} {problem}", self.target))
    }
}

/// Takes from the `parts` of a merge the nights that hold for the whole. A target loses them if its
/// results come from several parts, because a case without a record would seem steady.
pub(crate) fn merged(parts: &mut [Report]) -> Vec<TargetNights> {
    if parts.iter().all(|part| part.nights.is_empty()) {
        return Vec::new();
    }
    let mut sources = HashMap::<String, BTreeSet<usize>>::new();
    for (index, part) in parts.iter().enumerate() {
        let tested = BTreeSet::from_iter(part.results.iter().map(|it| &it.target));
        for target in tested {
            sources.entry(target.clone()).or_default().insert(index);
        }
    }
    let place = |target: &crate::Target| (target.machine.clone(), target.local_id().to_owned());
    let mut seen: BTreeSet<_> = parts.iter().flat_map(|it| &it.targets).map(place).collect();
    let (mut kept, mut ids) = (Vec::new(), BTreeSet::new());
    for (index, part) in parts.iter_mut().enumerate() {
        let own = BTreeSet::from_iter(part.targets.iter().map(place));
        kept.extend(part.nights.drain(..).filter(|it| match &it.absent {
            // A namesake in the same part is another release, and not the absent target.
            Some(absent) => {
                own.contains(&place(&absent.target)) || seen.insert(place(&absent.target))
            }
            None => {
                let parts = sources.get(&it.target);
                parts.is_none_or(|parts| parts.iter().eq([&index])) && ids.insert(it.target.clone())
            }
        }));
    }
    kept
}
