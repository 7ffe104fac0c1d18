// Benchmarks as plots: size against time or bandwidth, both on logarithmic axes.

const PLOT = { width: 520, height: 250, left: 80, right: 30, top: 10, bottom: 26 };

/** Maps `low`..`high` onto `from`..`to` by logarithm. */
const logScale = (low, high, from, to) => (value) =>
  low === high ? (from + to) / 2 : from + ((to - from) * Math.log(value / low)) / Math.log(high / low);
const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
const spread = (point, show) =>
  `${show(point.median)} (quartiles ${show(point.low)} to ${show(point.high)}, ${count(point.samples, "sample")})`;

function curves(series, show) {
  const points = series.flatMap((line) => line.points);
  const sizes = [...new Set(points.map((point) => point.bytes))].sort((a, b) => a - b);
  const [least, most] = extent(points.flatMap((point) => [point.low, point.high]));
  const bottom = Math.floor(Math.log10(least));
  const top = Math.max(Math.ceil(Math.log10(most)), bottom + 1);
  const x = logScale(sizes[0], sizes.at(-1), PLOT.left, PLOT.width - PLOT.right);
  const y = logScale(10 ** bottom, 10 ** top, PLOT.height - PLOT.bottom, PLOT.top);
  const decades = Array.from({ length: top - bottom + 1 }, (_, step) => Number(`1e${bottom + step}`));
  const path = (members, value) => members.map((point) => `${x(point.bytes)},${y(point[value])}`).join(" ");
  const curve = (line) =>
    svg(
      "g",
      { class: `series colour-${line.colour}` },
      svg("polygon", { points: `${path(line.points, "low")} ${path(line.points.toReversed(), "high")}` }),
      svg("polyline", { points: path(line.points, "median") }),
      line.points.map((point) =>
        svg(
          "circle",
          { cx: x(point.bytes), cy: y(point.median), r: 3.5 },
          svg("title", {}, `${line.name}, ${size(point.bytes)}: ${spread(point, show)}`),
        ),
      ),
    );
  return svg(
    "svg",
    {
      viewBox: `0 0 ${PLOT.width} ${PLOT.height}`,
      role: "img",
      "aria-label": `By size: ${series.map((line) => line.name).join(", ")}`,
      class: "curves",
    },
    decades.map((value) => [
      svg("line", { x1: PLOT.left, x2: PLOT.width - PLOT.right, y1: y(value), y2: y(value) }),
      svg("text", { x: PLOT.left - 8, y: y(value) + 4, "text-anchor": "end" }, show(value)),
    ]),
    sizes
      .filter((_, index) => index % Math.ceil(sizes.length / 8) === 0)
      .map((bytes) => svg("text", { x: x(bytes), y: PLOT.height - 6, "text-anchor": "middle" }, size(bytes))),
    series.map(curve),
  );
}

/** For measurements in which size plays no part. */
function bars(series, show) {
  const [, longest] = extent(series.map((line) => line.points[0].median));
  const row = ({ name, colour, points: [point] }) =>
    h(
      "tr",
      { title: spread(point, show) },
      h("td", name),
      h("td.wide", h(`div.length.colour-${colour}`, { style: `width:${(100 * point.median) / longest}%` })),
      h("td.number", show(point.median)),
    );
  return h("table.lengths", series.map(row));
}

const formatOf = (benchmark) => (benchmark.unit === "seconds" ? duration : bandwidth);
const plotLink = (target, id) => link("benchmarks", { bench: target, plot: id, size: "" });

function plot(benchmark) {
  const show = formatOf(benchmark);
  const drawable = (line, index) => ({
    ...line,
    colour: index % 8,
    points: line.points.filter((point) => point.low > 0 && point.high > 0),
  });
  const measured = benchmark.series.map(drawable).filter((line) => line.points.length);
  const bySize = measured.every((line) => line.points.every((point) => point.bytes > 0));
  const key = h(
    "p.legend",
    measured.map((line) => h("span", h(`span.swatch.colour-${line.colour}`), line.name)),
  );
  const missing = (line) =>
    h("p.muted", badge(line.status === "skip" ? "skip" : "unexpected", line.status), ` ${line.name}: ${line.reason}`);
  return h(
    "figure.panel.plot",
    { "data-plot": benchmark.id },
    h(
      "figcaption.title",
      benchmark.title,
      simulatedMark(targetsById.get(benchmark.target)),
      h("a.permalink", plotLink(benchmark.target, benchmark.id), "Link"),
    ),
    measured.length > 0 && (bySize ? [curves(measured, show), key] : bars(measured, show)),
    (benchmark.notes ?? []).map((note) => h("p.note", note)),
    benchmark.series.filter((line) => line.reason).map(missing),
    trendRows(benchmark),
  );
}

const benchmarksByTarget = groupBy(report.benchmarks, (benchmark) => benchmark.target);
const trendsShown = targets.filter((target) => target.nights.length > 1).flatMap((target) => target.trends);
const trendSizes = [...new Set(trendsShown.flatMap((trend) => trend.sizes.map(({ bytes }) => bytes)))].filter(Boolean);

function benchmarks() {
  if (!report.benchmarks.length) return null;
  const hasFailed = (id) =>
    benchmarksByTarget.get(id).some(({ series }) => series.some((line) => line.reason && line.status !== "skip"));
  const hasSlowed = (id) => targetsById.get(id).trends.some((trend) => trend.slowdown);
  const ids = [...benchmarksByTarget.keys()].sort(
    (a, b) =>
      hasFailed(b) - hasFailed(a) ||
      hasSlowed(b) - hasSlowed(a) ||
      targetsById.get(a).simulated - targetsById.get(b).simulated,
  );
  const options = ids.map((id) => [id, `${id} · ${targetsById.get(id).device}`]);
  const sizes = trendSizes.toSorted((a, b) => a - b).map((bytes) => [bytes, `Trends at ${size(bytes)}`]);
  const controls = [
    select("Target of the benchmarks", "bench", options, { plot: "" }),
    sizes.length > 0 && select("Size of the trends", "size", [["", "Trends at the most telling size"], ...sizes]),
  ];
  const plots = view(["bench", "size"], () =>
    h("div.figures", benchmarksByTarget.get(stateOf("bench") || ids[0]).map(plot)),
  );
  watch(["bench", "size", "plot"], () => {
    for (const figure of plots.querySelectorAll("figure"))
      figure.toggleAttribute("data-named", figure.dataset.plot === stateOf("plot"));
  });
  return [h("div.controls", controls), plots];
}
