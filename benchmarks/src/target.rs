//! What a comparison must show.

use std::fmt;
use std::time::Duration;

const OVERHEAD_FRACTION: f64 = 0.1;
const OVERHEAD_SECONDS: f64 = 2e-6;

/// The goal for our time against the baseline's.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// At least this many times as fast.
    Speedup(f64),
    /// At least this percentage of the baseline's bytes per second.
    Bandwidth {
        /// The percentage.
        percent: f64,
        /// How many bytes the baseline moves for each of ours.
        baseline_bytes: f64,
    },
    /// Within 10% or 2 µs.
    Overhead,
}

impl Target {
    /// At least `percent` of the bandwidth of a baseline that moves as many bytes.
    pub(crate) fn percent(percent: f64) -> Self {
        Self::Bandwidth {
            percent,
            baseline_bytes: 1.0,
        }
    }

    /// The result in this target's terms, and whether it is met.
    pub(crate) fn judge(self, ours: Duration, baseline: Duration) -> (String, bool) {
        let (ours, baseline) = (ours.as_secs_f64(), baseline.as_secs_f64());
        let speedup = baseline / ours;
        match self {
            Self::Speedup(least) => (format!("{speedup:.2}x"), speedup >= least),
            Self::Bandwidth {
                percent,
                baseline_bytes,
            } => {
                let found = 100.0 * speedup / baseline_bytes;
                (format!("{found:.0}%"), found >= percent)
            }
            Self::Overhead => {
                let extra = ours - baseline;
                let text = format!("{:+.1} µs, {:+.0}%", extra * 1e6, 100.0 * extra / baseline);
                (
                    text,
                    extra <= OVERHEAD_SECONDS.max(OVERHEAD_FRACTION * baseline),
                )
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Speedup(least) => write!(f, "{least}x"),
            Self::Bandwidth { percent, .. } => write!(f, "{percent}%"),
            Self::Overhead => f.write_str("2 µs or 10%"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(target: Target, ours: u64, baseline: u64) -> (String, bool) {
        target.judge(Duration::from_micros(ours), Duration::from_micros(baseline))
    }

    #[test]
    fn a_copy_counts_its_bytes_twice() {
        let target = Target::Bandwidth {
            percent: 90.0,
            baseline_bytes: 2.0,
        };
        assert_eq!(judge(target, 500, 1000), ("100%".to_owned(), true));
        assert_eq!(judge(target, 1000, 1000), ("50%".to_owned(), false));
    }

    #[test]
    fn overhead_may_meet_either_bound() {
        let met = |(ours, baseline)| judge(Target::Overhead, ours, baseline).1;
        let pairs = [(2, 1), (109, 100), (4, 1), (111, 100)];
        assert_eq!(pairs.map(met), [true, true, false, false]);
    }
}
