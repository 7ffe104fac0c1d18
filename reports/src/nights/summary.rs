//! What the nights say, as the terminal and the job summary show it.

use memcts_text::count;

use crate::model::nights::{Onset, TargetNights};
use crate::text::date_and_time;
use crate::{Report, differences};

/// A break, a slowdown or a flake that has not ended.
pub(crate) struct Lasting<'a> {
    what: String,
    target: &'a str,
    detail: String,
}

impl Lasting<'_> {
    pub const HEADER: [&'static str; 3] = ["What", "Target", "Record"];

    pub fn cells(&self) -> [&str; 3] {
        [&self.what, self.target, &self.detail]
    }
}

/// `30% slower` or `700 times faster`, for something that takes `factor` times as long.
pub(crate) fn times(factor: f64) -> String {
    let (ratio, way) = match factor > 1.0 {
        true => (factor, "slower"),
        false => (factor.recip(), "faster"),
    };
    match ratio {
        ..2.0 => format!("{:.0}% {way}", (ratio - 1.0) * 100.0),
        ..10.0 => format!("{ratio:.1} times {way}"),
        _ => format!("{ratio:.0} times {way}"),
    }
}

impl Onset {
    /// What was tested differently on the first night.
    pub fn build_changes(&self) -> Vec<String> {
        let Some(before) = &self.before else {
            return Vec::new();
        };
        let changed = differences(&before.build, &self.first.build);
        let line = |(name, [old, new]): (&str, [&str; 2])| format!("{name} {old} -> {new}");
        changed.map(line).collect()
    }

    fn describe(&self) -> String {
        let night = match self.first.started {
            0 => "a night of unknown date".to_owned(),
            started => date_and_time(started),
        };
        match (self.build_changes().join(", "), &self.before) {
            (_, None) => format!("since its first result, on {night}"),
            (changes, _) if changes.is_empty() => format!("since {night}, with no change of build"),
            (changes, _) => format!("since {night}, with {changes}"),
        }
    }
}

impl Report {
    /// The nights of the targets that the report has.
    pub(crate) fn present_nights(&self) -> impl Iterator<Item = &TargetNights> {
        self.nights.iter().filter(|it| it.absent.is_none())
    }

    /// The lists of breaks, slowdowns and flakes under their headings, the latest or worst first.
    pub(crate) fn lasting(&self) -> [(&'static str, Vec<Lasting<'_>>); 3] {
        let [mut breaks, mut slowdowns, mut flakes] = [(); 3].map(|()| Vec::new());
        for nights in self.present_nights() {
            let target = nights.target.as_str();
            let entry = |what, detail| Lasting {
                what,
                target,
                detail,
            };
            for lasting in &nights.breaks {
                let is_steady = |case: &&String| nights.flake_rate(case).is_none();
                let mut cases = lasting.cases.iter().filter(is_steady);
                let what = match (cases.next(), cases.count()) {
                    (None, _) => continue,
                    (Some(case), 0) => case.clone(),
                    (Some(case), more) => format!("{case} and {more} more"),
                };
                let onset = &lasting.onset;
                breaks.push((onset.first.started, entry(what, onset.describe())));
            }
            for trend in &nights.trends {
                let Some(it) = &trend.slowdown else { continue };
                let what = format!("{}, {}", trend.benchmark, trend.series);
                let detail = format!("{} {}", times(it.factor.into()), it.onset.describe());
                slowdowns.push((it.onset.first.started, entry(what, detail)));
            }
            for (case, record) in &nights.records {
                let Some(rate) = record.flake_rate else {
                    continue;
                };
                let percent = (rate * 100.0).round() as u64;
                let (marks, nights) = (record.marks.clone(), count(record.marks.0.len(), "night"));
                let detail = format!(
                    "fails {percent}% of the time; {nights}: {}",
                    String::from(marks)
                );
                flakes.push((percent, entry(case.clone(), detail)));
            }
        }
        let lists = [
            ("Failing since", breaks),
            ("Slower since", slowdowns),
            ("Known flakes", flakes),
        ];
        lists.map(|(heading, mut list)| {
            list.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
            (heading, list.into_iter().map(|it| it.1).collect())
        })
    }
}
