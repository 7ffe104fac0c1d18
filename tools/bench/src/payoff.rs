//! Works out after how many copies an import has saved more time than it cost.

use memcts_fixtures::Size;
use memcts_reports::{Benchmark, Point, Series};

use crate::plots::{HEAP, IMPORT, RELEASE};

/// A sentence for each series of `copies` whose import and release are among the `earlier`
/// benchmarks.
pub(crate) fn notes(copies: &Benchmark, earlier: &[Benchmark]) -> Vec<String> {
    let note = |imported: &Series| {
        let cost = |id| {
            measured(
                earlier.iter().find(|benchmark| benchmark.id == id)?,
                &imported.name,
            )
        };
        let (heap, import, release) = (measured(copies, HEAP)?, cost(IMPORT)?, cost(RELEASE)?);
        let sizes = measured(copies, &imported.name)?
            .iter()
            .zip(heap)
            .zip(import.iter().zip(release));
        let repayments: Vec<_> = sizes
            .map(|((fast, slow), (import, release))| {
                (
                    Size(fast.bytes as usize),
                    copies_to_repay(import.median + release.median, fast, slow),
                )
            })
            .collect();
        Some(format!("{}: {}", imported.name, describe(&repayments)?))
    };
    copies.series.iter().filter_map(note).collect()
}

fn measured<'a>(benchmark: &'a Benchmark, name: &str) -> Option<&'a [Point]> {
    let series = benchmark.series.iter().find(|series| series.name == name)?;
    (!series.points.is_empty()).then_some(&series.points)
}

/// How many copies it takes to save `cost` seconds. It is `None` unless the imported copy is
/// clearly faster, which means that the quartiles of the two do not overlap.
fn copies_to_repay(cost: f64, imported: &Point, heap: &Point) -> Option<u64> {
    let seconds = |point: &Point| point.bytes as f64 / point.median;
    (imported.low > heap.high)
        .then(|| (cost / (seconds(heap) - seconds(imported))).ceil().max(1.0) as u64)
}

fn describe(repayments: &[(Size, Option<u64>)]) -> Option<String> {
    // A size counts only if every larger one agrees.
    let from = |most: u64| {
        let pays = |(_, copies): &&(Size, Option<u64>)| copies.is_some_and(|copies| copies <= most);
        repayments
            .iter()
            .rev()
            .take_while(pays)
            .last()
            .map(|(size, _)| *size)
    };
    let &(largest, copies) = repayments.last()?;
    let Some(copies) = copies else {
        return Some(format!("does not pay: no faster than {HEAP} at {largest}"));
    };
    let mut clauses = Vec::new();
    clauses.extend(from(1).map(|size| format!("with one copy from {size}")));
    clauses.extend(
        from(10)
            .filter(|&size| Some(size) != from(1))
            .map(|size| format!("within ten copies from {size}")),
    );
    clauses.extend((copies > 1).then(|| format!("after {copies} copies at {largest}")));
    Some(format!(
        "pays for its import and release {}",
        clauses.join(", and ")
    ))
}

#[cfg(test)]
mod tests {
    use memcts_reports::Unit;

    use super::*;

    const SIZES: [u64; 3] = [1 << 10, 1 << 20, 1 << 30];

    fn benchmark(id: &str, unit: Unit, series: &[(&str, [f64; 3])]) -> Benchmark {
        let point = |(&bytes, &seconds): (&u64, &f64)| {
            let median = if unit == Unit::Seconds {
                seconds
            } else {
                bytes as f64 / seconds
            };
            Point {
                bytes,
                median,
                low: median * 0.95,
                high: median * 1.05,
                samples: 5,
            }
        };
        let mut benchmark = Benchmark::new(id, "target", "title", unit);
        for (name, seconds) in series {
            benchmark.series.push(Series::measured(
                *name,
                SIZES.iter().zip(seconds).map(point).collect(),
            ));
        }
        benchmark
    }

    /// Import and release take a second each, and so does each imported copy.
    fn note(heap_seconds: [f64; 3]) -> String {
        let costs =
            [IMPORT, RELEASE].map(|id| benchmark(id, Unit::Seconds, &[("imported", [1.0; 3])]));
        let copies = benchmark(
            "copy",
            Unit::BytesPerSecond,
            &[("imported", [1.0; 3]), (HEAP, heap_seconds)],
        );
        notes(&copies, &costs).concat()
    }

    #[test]
    fn names_the_size_from_which_an_import_pays() {
        let pays = "imported: pays for its import and release";
        assert_eq!(
            note([1.0, 1.5, 4.0]),
            format!("{pays} with one copy from 1 GiB, and within ten copies from 1 MiB")
        );
        assert_eq!(
            note([9.0, 1.0, 1.5]),
            format!("{pays} within ten copies from 1 GiB, and after 4 copies at 1 GiB")
        );
    }

    #[test]
    fn a_gain_within_the_noise_is_none() {
        assert_eq!(
            note([9.0, 9.0, 1.05]),
            "imported: does not pay: no faster than plain heap at 1 GiB"
        );
    }
}
