//! What `memcts check` costs a SYCL program that does nothing but launch, on Intel's CPU runtime.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::table::{Scoreboard, median};
use crate::whole_runs::{Cost, measure, memcts};

pub(crate) const NAME: &str = "100,000 small launches under `memcts check`";
const LAUNCHES: u32 = 100_000;
const ROUNDS: usize = 5;
const BUILD: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../tools/check/programs/build.sh"
);

pub(crate) fn launches(table: &Scoreboard) -> Result<(), String> {
    let icpx = env::var_os("MEMCTS_ICPX");
    let icpx = icpx.ok_or("no icpx: run `eval \"$(ci/install-runtimes.sh)\"`")?;
    let folder = tempfile::tempdir().map_err(|error| format!("a temporary folder: {error}"))?;
    let programs = ["kernels-optimised", "empty-subscriber"];
    measure(Command::new(BUILD).arg(folder.path()).args(programs))?;
    let [program, subscriber] = programs.map(|name| folder.path().join(name));

    let mut ours = Command::new(memcts()?);
    ours.args(["check", "--"]).arg(&program);
    let mut empty = Command::new(&program);
    empty.env("XPTI_SUBSCRIBERS", subscriber).envs([
        ("XPTI_TRACE_ENABLE", "1"),
        ("XPTI_FRAMEWORK_DISPATCHER", "libxptifw.so"),
        ("UR_ENABLE_LAYERS", "UR_LAYER_TRACING"),
    ]);
    let mut peer = Command::new(Path::new(&icpx).join("bin/sycl-trace"));
    peer.arg("--verify").arg(&program);
    let mut sides = [ours, empty, peer];
    for side in &mut sides {
        side.args(["launches", "sound"]);
        side.env("ONEAPI_DEVICE_SELECTOR", "opencl:cpu");
    }
    let mut run =
        |side: usize, launches: u32| measure(sides[side].env("LAUNCHES", launches.to_string()));

    // The sides take turns, so that a drift in the machine's speed hits all three.
    let mut costs = [const { Vec::<Cost>::new() }; 3];
    for side in (0..3).cycle().take(3 * ROUNDS) {
        costs[side].push(run(side, LAUNCHES)?);
    }
    let time = |side: usize| median(costs[side].iter().map(|cost| cost.time).collect());
    let [ours, empty, peer] = [0, 1, 2].map(time);
    table.within((NAME, ours), ("An empty subscriber", empty), 1.3);
    table.within((NAME, ours), ("`sycl-trace --verify`", peer), 1.0);

    // The runtime itself may grow under tracing, so that is taken out.
    let mut growth = |side: usize| {
        let longer = run(side, 10 * LAUNCHES)?.peak_bytes as f64;
        Ok::<_, String>(longer / costs[side][0].peak_bytes as f64)
    };
    let name = "Its growth in memory after ten times the launches, against the empty subscriber's";
    table.limit(name, growth(0)? / growth(1)?, 1.1, "times");
    Ok(())
}
