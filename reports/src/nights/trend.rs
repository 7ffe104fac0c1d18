//! Benchmark figures over the nights, and telling a slowdown from noise.
//!
//! Figures are compared as logarithms of time, so a difference is a ratio, and more is slower.

use crate::model::nights::{Night, Onset, SizeTrend, Slowdown, Trend};
use crate::{Point, Unit};

/// No smaller ratio is a change, however steady the figures are.
const LEAST_RATIO: f64 = 1.1;
/// The same, while there are too few nights to show how much one differs from the next.
const LEAST_RATIO_AT_FIRST: f64 = 1.2;
/// How many steps from night to night it takes to measure that.
const FEWEST_STEPS: usize = 4;
/// How many standard deviations a change must exceed.
const DEVIATIONS: f64 = 3.5;
/// For normal noise, the third quartile of the steps' sizes, in standard deviations.
const STEP_QUARTILE: f64 = 1.63;

/// A series has become slower or faster, as shown by its clearest point.
pub(crate) struct Shift {
    pub bytes: u64,
    pub before: f64,
    pub after: f64,
    /// How many times as long it takes now.
    pub factor: f64,
    /// How many sizes moved that way.
    pub sizes: usize,
}

/// One point of tonight beside its level.
#[derive(Clone, Copy)]
struct Reading {
    point: Point,
    level: f64,
    /// How much slower it is.
    excess: f64,
    /// How much of that noise could explain.
    margin: f64,
}

fn excess(unit: Unit, before: f64, after: f64) -> f64 {
    match unit {
        Unit::Seconds => (after / before).ln(),
        Unit::BytesPerSecond => (before / after).ln(),
    }
}

/// The value at `share` of the way through `values`, which must not be empty.
fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let at = (values.len() - 1) as f64 * share;
    let (below, above) = (values[at as usize], values[at.ceil() as usize]);
    below + (above - below) * at.fract()
}

fn is_usable(point: &&Point) -> bool {
    let is_positive = |value: &f64| *value > 0.0 && (*value as f32).is_normal();
    let spread = point.high / point.low;
    [point.low, point.median, spread].iter().all(is_positive)
}

impl SizeTrend {
    fn measured(&self, from: usize) -> Vec<f64> {
        let medians = self.medians.iter().skip(from).flatten();
        medians.map(|&median| median.into()).collect()
    }

    /// Compares `point` with the nights from `level_from` on.
    fn read(&self, point: Point, unit: Unit, level_from: usize) -> Option<Reading> {
        let all = self.measured(0);
        let mut level = self.measured(level_from);
        if level.is_empty() {
            level.push(*all.last()?);
        }
        // A quartile of the steps ignores the few that were real changes.
        let steps = Vec::from_iter(all.windows(2).map(|it| (it[1] / it[0]).ln().abs()));
        let between_quartiles = (f64::from(self.spread) * point.high / point.low).ln() / 2.0;
        let margin = match steps.len() {
            ..FEWEST_STEPS => LEAST_RATIO_AT_FIRST.ln().max(between_quartiles),
            _ => {
                // The level is uncertain too, and the more so the fewer nights it has.
                let widening = (1.0 + 1.0 / level.len() as f64).sqrt();
                let deviation = quantile(steps, 0.75) / STEP_QUARTILE * widening;
                let noise = (DEVIATIONS * deviation).max(between_quartiles / 2.0);
                LEAST_RATIO.ln().max(noise)
            }
        };
        let level = quantile(level, 0.5);
        Some(Reading {
            point,
            level,
            excess: excess(unit, level, point.median),
            margin,
        })
    }
}

/// The shift towards `sign`, which is 1 for slower and -1 for faster. Among hundreds of points some
/// are always off, so one counts only with a neighbour, or at twice its margin.
fn shift_towards(sign: f64, readings: &[Reading]) -> Option<Shift> {
    let clarity = |it: &Reading| sign * it.excess / it.margin;
    let moved = || readings.iter().filter(|it| clarity(it) > 1.0);
    let clearest = moved().max_by(|a, b| clarity(a).total_cmp(&clarity(b)))?;
    let mut neighbours = readings.windows(2);
    let counts = readings.len() == 1
        || clarity(clearest) > 2.0
        || neighbours.any(|pair| pair.iter().all(|it| clarity(it) > 1.0));
    counts.then(|| Shift {
        bytes: clearest.point.bytes,
        before: clearest.level,
        after: clearest.point.median,
        factor: clearest.excess.exp(),
        sizes: moved().count(),
    })
}

impl Trend {
    fn size(&self, bytes: u64) -> Option<&SizeTrend> {
        let position = self.sizes.binary_search_by_key(&bytes, |it| it.bytes);
        position.ok().map(|position| &self.sizes[position])
    }

    fn readings(&self, points: &[Point], unit: Unit, level_from: usize) -> Vec<Reading> {
        let read = |point: &Point| self.size(point.bytes)?.read(*point, unit, level_from);
        points.iter().filter(is_usable).filter_map(read).collect()
    }

    /// Whether any of `points` has an earlier figure.
    pub(super) fn can_compare(&self, points: &[Point], unit: Unit) -> bool {
        !self.readings(points, unit, self.level_from).is_empty()
    }

    /// Compares the `points` of the last of `nights` with the level, and moves the level if they
    /// have left it. They must not have been noted yet.
    pub(super) fn judge(
        &mut self,
        points: &[Point],
        unit: Unit,
        nights: &[Night],
    ) -> Option<Shift> {
        let mut readings = self.readings(points, unit, self.level_from);
        // After one lucky night, an ordinary one is no slowdown.
        if let Some(from) = self.unconfirmed_from.take()
            && shift_towards(1.0, &readings).is_some()
        {
            self.level_from = from;
            readings = self.readings(points, unit, from);
        }
        let (tonight, earlier) = nights.split_last()?;
        let shift = shift_towards(1.0, &readings).or_else(|| shift_towards(-1.0, &readings));
        let has_recovered = self.has_recovered(&readings, unit);
        if has_recovered {
            self.slowdown = None;
            self.level_from = earlier.len();
        }
        let shift = shift?;
        if shift.factor > 1.0 {
            let medians = &self.size(shift.bytes)?.medians;
            let before = medians.iter().rposition(Option::is_some);
            self.slowdown = Some(Slowdown {
                onset: Onset {
                    first: tonight.clone(),
                    before: before.map(|night| nights[night].clone()),
                },
                bytes: shift.bytes,
                before: shift.before as f32,
                factor: shift.factor as f32,
            });
        } else if !has_recovered {
            self.unconfirmed_from = Some(self.level_from);
        }
        self.level_from = earlier.len();
        Some(shift)
    }

    /// Whether the point that showed the slowdown is within noise of its old level, and has come
    /// three quarters of the way back.
    fn has_recovered(&self, readings: &[Reading], unit: Unit) -> bool {
        let Some(slowdown) = &self.slowdown else {
            return false;
        };
        readings.iter().any(|it| {
            let left = excess(unit, slowdown.before.into(), it.point.median);
            it.point.bytes == slowdown.bytes
                && left < it.margin.min(f64::from(slowdown.factor).ln() / 4.0)
        })
    }

    /// Notes `points` as the figures of the last of so many `nights`.
    pub(super) fn note(&mut self, points: &[Point], nights: usize) {
        for point in points.iter().filter(is_usable) {
            let found = self.sizes.binary_search_by_key(&point.bytes, |it| it.bytes);
            let position = found.unwrap_or_else(|position| {
                let size = SizeTrend {
                    bytes: point.bytes,
                    medians: vec![None; nights],
                    spread: 1.0,
                };
                self.sizes.insert(position, size);
                position
            });
            self.sizes[position].medians[nights - 1] = Some(point.median as f32);
            self.sizes[position].spread = (point.high / point.low) as f32;
        }
    }

    /// Makes room for one more night, and forgets the first `dropped`.
    pub(super) fn slide(&mut self, dropped: usize) {
        for size in &mut self.sizes {
            size.medians.drain(..dropped);
            size.medians.push(None);
        }
        self.sizes
            .retain(|size| size.medians.iter().any(Option::is_some));
        self.level_from = self.level_from.saturating_sub(dropped);
        self.unconfirmed_from = self.unconfirmed_from.map(|it| it.saturating_sub(dropped));
    }
}
