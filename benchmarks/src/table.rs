//! Measures every comparison side by side, and prints a Markdown table of the results.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::{Bench, GROUPS, Target, Work, whole_runs};

/// The two sides take turns this many times, so that a drift in the machine's speed hits both.
const SAMPLES: usize = 15;
const SAMPLE_TIME: Duration = Duration::from_millis(10);

/// Prints the rows of the named groups, or of all. A missed target is a row, not a failure.
pub fn print_table(wanted: &[String]) -> ExitCode {
    let whole_runs = whole_runs::GROUPS.iter().map(|group| group.0);
    let names: Vec<_> = whole_runs
        .chain(GROUPS.iter().map(|group| group.0))
        .collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!(
            "no group is called {unknown:?}; choose from {}",
            names.join(", ")
        );
        return ExitCode::from(2);
    }
    let is_wanted = |name| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name);

    println!("| Work | Time | Compared with | Time | Result | Target | |");
    println!("|---|--:|---|--:|--:|--:|---|");
    for (_, run) in whole_runs::GROUPS.iter().filter(|group| is_wanted(group.0)) {
        run(&mut Scoreboard);
    }
    for (_, run) in GROUPS.iter().filter(|group| is_wanted(group.0)) {
        run(&mut Scoreboard);
    }
    ExitCode::SUCCESS
}

pub(crate) struct Scoreboard;

impl Scoreboard {
    pub(crate) fn ratio(&self, ours: (&str, Duration), baseline: (&str, Duration), target: Target) {
        let (result, met) = target.judge(ours.1, baseline.1);
        self.row(ours, baseline, &result, &target.to_string(), met);
    }

    /// For work that may take `most` times as long as its baseline.
    pub(crate) fn within(&self, ours: (&str, Duration), baseline: (&str, Duration), most: f64) {
        let ratio = ours.1.div_duration_f64(baseline.1);
        let (result, target) = (
            format!("{ratio:.2} times as long"),
            format!("at most {most}"),
        );
        self.row(ours, baseline, &result, &target, ratio <= most);
    }

    fn row(
        &self,
        ours: (&str, Duration),
        baseline: (&str, Duration),
        result: &str,
        target: &str,
        met: bool,
    ) {
        let [ours, baseline] = [ours, baseline].map(|(name, time)| format!("{name} | {time:.2?}"));
        println!(
            "| {ours} | {baseline} | {result} | {target} | {} |",
            verdict(met)
        );
    }

    /// A row that has a limit instead of a baseline.
    pub(crate) fn limit(&self, name: &str, found: f64, limit: f64, unit: &str) {
        let verdict = verdict(found < limit);
        println!("| {name} | | | | {found:.1} {unit} | under {limit} {unit} | {verdict} |");
    }
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "missed" }
}

impl Bench for Scoreboard {
    fn compare(&mut self, name: &str, target: Target, ours: Work<'_>, baseline: (&str, Work<'_>)) {
        let mut sides = [Contender::warm(ours), Contender::warm(baseline.1)];
        for _ in 0..SAMPLES {
            sides.iter_mut().for_each(Contender::sample);
        }
        let [ours, theirs] = sides.map(|side| median(side.samples));
        self.ratio((name, ours), (baseline.0, theirs), target);
    }

    fn skip(&mut self, name: &str, why: &str) {
        let why = memcts_text::markdown::escape(why);
        println!("| {name} | | | | | | not run: {why} |");
    }
}

pub(crate) fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}

struct Contender<'a> {
    work: Work<'a>,
    iterations: u32,
    samples: Vec<Duration>,
}

impl<'a> Contender<'a> {
    /// Warms `work` up, and finds how many iterations fill a sample.
    fn warm(work: Work<'a>) -> Self {
        work();
        let (start, mut iterations) = (Instant::now(), 0);
        while iterations == 0 || start.elapsed() < SAMPLE_TIME {
            work();
            iterations += 1;
        }
        Self {
            work,
            iterations,
            samples: Vec::new(),
        }
    }

    fn sample(&mut self) {
        let start = Instant::now();
        (0..self.iterations).for_each(|_| (self.work)());
        self.samples.push(start.elapsed() / self.iterations);
    }
}
