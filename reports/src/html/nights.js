// What the last nights say: the records of cases, when failures began, and the trends of benchmarks.

const MARKS = {
  p: ["pass", "pass"],
  f: ["unexpected", "fail"],
  c: ["unexpected", "crash"],
  t: ["unexpected", "timeout"],
  "~": ["known", "flaky"],
  s: ["skip", "skip"],
  o: ["observed", "observed"],
  n: ["known", "not run"],
  ".": ["absent", "no result"],
};

const percent = (share) => `${Math.round(share * 100)}%`;
const nightName = (night) => date(night.started) || "a night of unknown date";
const buildLines = (night) => Object.entries(night.build).map(([name, value]) => `${name} ${value}`);

/** `name old → new` for all that was tested differently on the first night of `onset`. */
function buildChanges({ first, before }) {
  const [then, now] = [before, first].map((night) => new Map(Object.entries(night.build)));
  const names = [...new Set([...then.keys(), ...now.keys()])].filter((name) => then.get(name) !== now.get(name));
  return names.map((name) => changeOf(name, then.get(name) ?? "none", now.get(name) ?? "none"));
}

const changeOf = (name, before, after) => h("span.step", `${name} `, h("code", before), " → ", h("code", after));

function since(onset) {
  const changes = onset.before ? buildChanges(onset) : [];
  const rest = onset.before ? ", with no change of build" : ", when it first ran";
  return [
    "since ",
    h("b", { title: buildLines(onset.first).join("\n") }, nightName(onset.first)),
    changes.length ? [", with ", joined(changes, ", ")] : rest,
  ];
}

function recordStrip({ marks, target }) {
  const night = (letter, index) => {
    const [[tone, word], about] = [MARKS[letter], target.nights[index]];
    return h(`i.${tone}`, { title: [`${nightName(about)}: ${word}`, ...buildLines(about)].join("\n") });
  };
  const words = [...marks].map((letter) => MARKS[letter][1]).join(", ");
  return h("div.record", { role: "img", "aria-label": `Oldest night first: ${words}` }, [...marks].map(night));
}

/** What a record amounts to, in a sentence. */
function recordWords({ marks, flakeRate, onset, target }) {
  const [failed, ran] = [/[fct~]/g, /[fct~po]/g].map((letters) => marks.match(letters)?.length ?? 0);
  if (flakeRate)
    return [h("b", `Flake rate ${percent(flakeRate)}`), `: it failed on ${failed} of ${count(ran, "night")}`];
  if (onset) return ["Failing ", since(onset)];
  if (failed === ran) return `Failed on all ${count(ran, "night")} on record, from ${nightName(target.nights[0])}`;
  return `Failed on ${failed} of ${count(ran, "night")}, last on ${nightName(target.nights[marks.search(/[fct~][^fct~]*$/)])}`;
}

const SPARK = { width: 240, height: 34, margin: 4 };

/** A figure over the nights. The scale spans at least a factor of two, so that noise looks like noise. */
function sparkline(target, benchmark, trend, { bytes, medians }) {
  const show = formatOf(benchmark);
  const points = medians.map((value, night) => ({ value, night })).filter(({ value }) => value);
  const [least, most] = extent(points.map(({ value }) => value));
  const room = Math.sqrt(Math.max(1, (2 * least) / most));
  const y = logScale(least / room, most * room, SPARK.height - SPARK.margin, SPARK.margin);
  const x = (night) => SPARK.margin + ((SPARK.width - 2 * SPARK.margin) * night) / Math.max(medians.length - 1, 1);
  const began = target.nights.findLastIndex((night) => night.started === trend.slowdown?.onset.first.started);
  const dot = ({ value, night }) =>
    svg(
      "circle",
      { cx: x(night), cy: y(value), r: night === began ? 4 : 2, class: night === began && "unexpected" },
      svg(
        "title",
        {},
        [`${nightName(target.nights[night])}: ${show(value)}`, ...buildLines(target.nights[night])].join("\n"),
      ),
    );
  const label = `${trend.series}${bytes ? ` at ${size(bytes)}` : ""}, from ${show(points[0].value)} to ${show(points.at(-1).value)}`;
  return svg(
    "svg",
    { class: "spark series", viewBox: `0 0 ${SPARK.width} ${SPARK.height}`, role: "img", "aria-label": label },
    svg("polyline", { points: points.map(({ value, night }) => `${x(night)},${y(value)}`).join(" ") }),
    points.map(dot),
  );
}

const slower = (factor) =>
  factor < 2 ? `${percent(factor - 1)} slower` : `${Number(factor.toPrecision(factor < 100 ? 2 : 3))} times slower`;

/** The trend of each series of `benchmark`, at the chosen size, or else where it slowed down, or else at its largest. */
function trendRows(benchmark) {
  const target = targetsById.get(benchmark.target);
  function row(line, index) {
    const trend = target.trends.find((it) => it.benchmark === benchmark.id && it.series === line.name);
    const at = (bytes) => trend?.sizes.find((it) => String(it.bytes) === String(bytes));
    const figures = at(stateOf("size")) ?? at(trend?.slowdown?.bytes) ?? trend?.sizes.at(-1);
    if (!figures || figures.medians.filter(Boolean).length < 2) return null;
    const { slowdown } = trend;
    return h(
      `div.trend.colour-${index % 8}`,
      h("span", line.name, " ", figures.bytes > 0 && h("span.muted", `at ${size(figures.bytes)}`)),
      sparkline(target, benchmark, trend, figures),
      h("span.number", formatOf(benchmark)(figures.medians.findLast(Boolean))),
      slowdown && h("p", badge("unexpected", slower(slowdown.factor)), " ", since(slowdown.onset)),
    );
  }
  const drawn = benchmark.series.map(row).filter(Boolean);
  return drawn.length > 0 && [h("h3", `The last ${count(target.nights.length, "night")}`), drawn];
}

function slowdownTable() {
  const slowed = report.benchmarks.flatMap((benchmark) => {
    const target = targetsById.get(benchmark.target);
    const trends = target.trends.filter((trend) => trend.benchmark === benchmark.id && trend.slowdown);
    return trends.map((trend) => ({ target, benchmark, trend, ...trend.slowdown }));
  });
  slowed.sort((a, b) => b.onset.first.started - a.onset.first.started || b.factor - a.factor);
  function cells({ target, benchmark, trend, bytes, factor, onset }) {
    const figures = trend.sizes.find((it) => it.bytes === bytes && it.medians.some(Boolean));
    return [
      [
        h("a", plotLink(target.id, benchmark.id), h("code", `${benchmark.id}, ${trend.series}`)),
        h("div.muted", target.id),
      ],
      h("td.colour-0.nights", figures && sparkline(target, benchmark, trend, figures)),
      [h("b", slower(factor)), bytes > 0 && ` at ${size(bytes)}`, " ", since(onset)],
    ];
  }
  return slowed.length > 0 && table("slowdowns", ["Benchmark", "Nights", "Record"], slowed, 5, cells);
}

function nights() {
  if (!targets.some((target) => target.nights.length > 1)) return null;
  const unstable = allResults.filter((result) => result.marks && (result.onset || /[po]|~./.test(result.marks)));
  const rank = (result) => (result.flakeRate ? 1 : result.onset ? 0 : 2);
  const began = (result) => result.onset?.first.started ?? 0;
  unstable.sort((a, b) => rank(a) - rank(b) || (b.flakeRate ?? 0) - (a.flakeRate ?? 0) || began(b) - began(a));
  const cells = (result) => [
    [resultLink(result), h("div.muted", result.target.id)],
    h("td.nights", recordStrip(result)),
    recordWords(result),
  ];
  const part = (name, title, wanted) => {
    const results = unstable.filter((result) => rank(result) === wanted);
    const heading = h("h3", `${title} (${number(results.length)})`);
    return results.length > 0 && [heading, table(name, ["Case", "Nights", "Record"], results, 5, cells)];
  };
  const slowdowns = slowdownTable();
  const key = ([tone, word]) => h("span", h("span.record", h(`i.${tone}`)), word);
  const keys = [MARKS.p, ["unexpected", "failure"], ["known", "flaky or not run"], MARKS.o, MARKS.s, MARKS["."]];
  if (!unstable.length && !slowdowns)
    return h("p.muted", "No case has broken or flipped, and no benchmark has slowed.");
  return [
    part("breaks", "Broken", 0),
    slowdowns && [h("h3", "Slower"), slowdowns],
    part("flakes", "Known flakes", 1),
    part("mended", "Failed earlier", 2),
    unstable.length > 0 && h("p.legend", "Oldest night first:", keys.map(key)),
  ];
}
