//! `cargo bench -p memcts-benchmarks --bench criterion [FILTER]`: the repeatable comparisons under Criterion.

use criterion::Criterion;
use memcts_benchmarks::{Bench, GROUPS, Target, Work};

struct Statistics(Criterion);

impl Bench for Statistics {
    fn compare(&mut self, name: &str, _: Target, ours: Work<'_>, baseline: (&str, Work<'_>)) {
        let mut group = self.0.benchmark_group(name);
        group.bench_function("memcts", |bencher| bencher.iter(&mut *ours));
        group.bench_function(baseline.0, |bencher| bencher.iter(&mut *baseline.1));
    }

    fn skip(&mut self, name: &str, why: &str) {
        eprintln!("{name}: not run: {why}");
    }
}

fn main() {
    memcts_benchmarks::serve_if_peer();
    let mut statistics = Statistics(Criterion::default().sample_size(20).configure_from_args());
    for (_, run) in GROUPS {
        run(&mut statistics);
    }
    statistics.0.final_summary();
}
