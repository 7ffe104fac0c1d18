//! Telling a flake from a break, by a case's record.

use crate::Status;
use crate::model::nights::{Mark, Night};

/// The most nights in a row that a result may last and still look like chance.
const BLIP: usize = 2;
/// A streak that is less likely than this is no chance: the case has broken, or been fixed.
const UNLIKELY: f64 = 0.001;
/// So many failures in a row are a break, whatever the case did before.
const BROKEN: usize = 15;

/// A night on which the case was judged.
struct Trial<'a> {
    status: Status,
    night: &'a Night,
}

impl Trial<'_> {
    fn failed(&self) -> bool {
        self.status.is_failure()
    }
}

/// The share of nights on which the case failed, if its record makes it a known flake.
pub(super) fn rate(marks: &[Mark], nights: &[Night]) -> Option<f32> {
    let trial = |(mark, night): (&Mark, _)| {
        let status = mark.status().filter(|it| *it != Status::Skip)?;
        Some(Trial { status, night })
    };
    let trials: Vec<_> = marks.iter().zip(nights).filter_map(trial).collect();
    // What came before a streak that is no chance says nothing about the case as it is now.
    let (mut start, mut end) = (0, 0);
    for streak in streaks(&trials) {
        if !is_chance(streak, &trials[start..end]) {
            start = end;
        }
        end += streak.len();
    }
    let recent = &trials[start..];
    is_erratic(recent).then(|| failures(recent) as f32 / recent.len() as f32)
}

/// The runs of equal outcomes. A night on which the case both passed and failed stands alone.
fn streaks<'a>(trials: &'a [Trial<'a>]) -> impl Iterator<Item = &'a [Trial<'a>]> {
    trials
        .chunk_by(|a, b| a.failed() == b.failed() && ![a.status, b.status].contains(&Status::Flaky))
}

fn failures(trials: &[Trial]) -> usize {
    trials.iter().filter(|it| it.failed()).count()
}

/// Whether the outcome comes and goes by itself.
fn is_erratic(trials: &[Trial]) -> bool {
    let mut earlier = trials.iter().rev().skip(1);
    if earlier.any(|it| it.status == Status::Flaky) {
        return true;
    }
    let runs: Vec<_> = trials.chunk_by(|a, b| a.failed() == b.failed()).collect();
    let has_blip = runs.windows(3).any(|it| it[1].len() <= BLIP);
    // A break, its revert and its return are three flips too, but each comes with a new build.
    let is_unprovoked =
        |it: &[Trial]| it[0].failed() != it[1].failed() && it[0].night.build == it[1].night.build;
    let enough_flips = match trials.windows(2).any(is_unprovoked) {
        true => 3,
        false => 4,
    };
    has_blip && runs.len() > enough_flips
}

/// Whether a flake that has done `before` may well go on with `streak`. Each night's chance follows
/// from the nights before it, by Laplace's rule of succession.
fn is_chance(streak: &[Trial], before: &[Trial]) -> bool {
    let alike = match streak[0].failed() {
        true if streak.len() >= BROKEN => return false,
        true => failures(before),
        false => before.len() - failures(before),
    };
    let chance = |nth| (alike + 1 + nth) as f64 / (before.len() + 2 + nth) as f64;
    !is_erratic(before) || (0..streak.len()).map(chance).product::<f64>() >= UNLIKELY
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::nights::Marks;

    fn rate_of(letters: &str, new_build_each_night: bool) -> Option<f32> {
        let night = |nth: usize| Night {
            build: [(
                "commit".into(),
                (nth * usize::from(new_build_each_night)).to_string(),
            )]
            .into(),
            ..Night::default()
        };
        let nights: Vec<_> = (0..letters.len()).map(night).collect();
        rate(&Marks::from(letters.to_owned()).0, &nights)
    }

    #[test]
    fn a_break_is_no_flake_even_if_it_was_fixed_before() {
        for letters in [
            "",
            "ppppf",
            "pppp~",
            "pppfp",
            "pppfffpppf",
            "pppfffpppfffppp",
            "psnsp.psf",
            "pfpfpppfppppfpppppppffffffff",
            "fpffpfpfffffffffffffff",
            "ppp~pppppppppppppppppffff",
        ] {
            assert_eq!(rate_of(letters, false), None, "{letters}");
        }
        assert_eq!(rate_of("pppfpf", true), None);
    }

    #[test]
    fn a_flake_is_known_sooner_if_it_flips_with_no_new_build() {
        assert_eq!(rate_of("ppfpf", false), Some(0.4));
        assert_eq!(rate_of("ppfpf", true), None);
        assert_eq!(rate_of("pfps.cp", true), Some(0.4));
        assert_eq!(rate_of("ppp~p", true), Some(0.2));
        assert_eq!(rate_of("~~", true), Some(1.0));
    }

    #[test]
    fn a_flake_that_has_long_been_cured_breaks_like_any_case() {
        assert_eq!(rate_of("ffpffpfffpfpppppppppppppppf", false), None);
        assert!(rate_of("ffpffpfffpfpppf", false).is_some());
    }
}
