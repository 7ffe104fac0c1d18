//! Taking samples, and reducing them to a point.

use std::time::{Duration, Instant};

use memcts_fixtures::{During, Outcome, Size};
use memcts_reports::{Point, Unit};

use crate::Tier;

const FEWEST_SAMPLES: usize = 5;
const MOST_SAMPLES: usize = 101;
/// After the fewest samples, a point takes more until this time is up. Checking the data counts.
const BUDGET: Duration = Duration::from_millis(100);

/// Runs `work`, and gives its value and how long it took.
pub(crate) fn timed<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<(T, Duration)> {
    let started = Instant::now();
    let value = work()?;
    Ok((value, started.elapsed()))
}

/// Turns the samples of one series into its points.
pub(crate) struct Sampler<'a> {
    tier: Tier,
    unit: Unit,
    send: &'a mut dyn FnMut(Point),
}

impl<'a> Sampler<'a> {
    pub fn new(tier: Tier, unit: Unit, send: &'a mut dyn FnMut(Point)) -> Self {
        Self { tier, unit, send }
    }

    /// The sizes of the tier that are whole pages of this machine.
    pub fn sizes(&self) -> Vec<Size> {
        let steps = std::iter::successors(Some(Size::PAGE), |size| Some(Size(size.bytes() * 4)));
        steps
            .take_while(|size| *size <= self.tier.largest())
            .filter(|size| size.bytes() >= memcts_fixtures::page())
            .collect()
    }

    /// Adds a point at each size. `prepare` makes the memory of a size, which all its samples use.
    pub fn each_size<M>(
        &mut self,
        prepare: impl Fn(Size) -> Outcome<M>,
        sample: impl Fn(&M) -> Outcome<Duration>,
    ) -> Outcome {
        self.sizes().into_iter().try_for_each(|size| {
            let memory = prepare(size)?;
            self.point(Some(size), || sample(&memory))
        })
    }

    /// Adds the point at `size`, or at no size. `sample` returns the time of the part that counts.
    pub fn point(
        &mut self,
        size: Option<Size>,
        mut sample: impl FnMut() -> Outcome<Duration>,
    ) -> Outcome {
        let mut sample = || match size {
            Some(size) => sample().during(format!("at {size}")),
            None => sample(),
        };
        // The first round pays for page faults, kernel builds and the driver's pools.
        sample()?;
        let most = if self.tier == Tier::Quick {
            FEWEST_SAMPLES
        } else {
            MOST_SAMPLES
        };
        let (started, mut times) = (Instant::now(), Vec::new());
        while times.len() < FEWEST_SAMPLES || (times.len() < most && started.elapsed() < BUDGET) {
            times.push(sample()?);
        }
        (self.send)(reduce(
            size.map_or(0, Size::bytes) as u64,
            self.unit,
            &times,
        ));
        Ok(())
    }
}

fn reduce(bytes: u64, unit: Unit, times: &[Duration]) -> Point {
    let value = |time: &Duration| {
        // A short call may measure as zero, which gives an infinite bandwidth and has no logarithm.
        let seconds = time.max(&Duration::from_nanos(1)).as_secs_f64();
        match unit {
            Unit::Seconds => seconds,
            Unit::BytesPerSecond => bytes as f64 / seconds,
        }
    };
    let mut values: Vec<_> = times.iter().map(value).collect();
    values.sort_by(f64::total_cmp);
    let (last, quarter) = (values.len() - 1, values.len() / 4);
    Point {
        bytes,
        median: values[last / 2].midpoint(values[last.div_ceil(2)]),
        low: values[quarter],
        high: values[last - quarter],
        samples: values.len() as u32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_median_nor_quartiles() {
        let times = [4, 1000, 1, 2, 8].map(Duration::from_secs);
        let Point {
            low, median, high, ..
        } = reduce(16, Unit::Seconds, &times);
        assert_eq!([low, median, high], [2.0, 4.0, 8.0]);
        let Point {
            low, median, high, ..
        } = reduce(32, Unit::BytesPerSecond, &times);
        assert_eq!([low, median, high], [4.0, 8.0, 16.0]);
    }
}
