// The reference tables: targets, capabilities, coverage by rule, and runs.

const figure = (value) => h("td.number", value ? number(value) : h("span.muted", "0"));
/** The counts of some results. That of the unexpected ones leads to them, by the matrix's `filters`. */
const toneFigures = (tones, filters) => [
  h("td.wide", toneBar(tones)),
  figure(tones.pass),
  failures(tones)
    ? h("td.number", h("a", matrixLink({ ...filters, show: "unexpected" }), number(failures(tones))))
    : figure(0),
  ...[tones.known, tones.observed, tones.skip].map(figure),
];
const TONE_HEADER = ["", "Pass", "Unexpected", "Known", "Observed", "Skip"];

function targetTable() {
  const name = (target) => {
    const attributes = {
      ...(rows.length && matrixLink({ only: target.id })),
      title: target.library || "linked-in reference",
    };
    return h(rows.length ? "a" : "span", attributes, h("code", target.id));
  };
  const builds = ({ builds = [] }) =>
    builds.length > 0 &&
    h(
      "details",
      h("summary.muted", count(builds.length, "build id")),
      builds.map(({ file, kind, id }) => h("div", { title: kind }, `${file} `, h("code", id))),
    );
  const absences = report.runs.flatMap((run) =>
    (run.absences ?? []).map(({ runtime, reason }) => ({ runtime, reason, machine: run.machine })),
  );
  const alike = [...groupBy(absences, ({ runtime, reason }) => `${runtime}\n${reason}`).values()];
  const machines = (group) => [...new Set(group.map((absence) => absence.machine))].join(", ");
  return [
    table("targets", ["Target", "Device", "Driver", "UR", ...TONE_HEADER], targets, 50, (target) => [
      name(target),
      [target.device, " ", simulatedMark(target), builds(target)],
      target.driver,
      target.ur_release,
      ...toneFigures(target.tones, { only: target.id }),
    ]),
    alike.length > 0 && [
      h("h3", "Runtimes with no device"),
      table("absences", ["Runtime", "Machines", "Why"], alike, 10, (group) => [
        h("code", group[0].runtime),
        machines(group),
        group[0].reason,
      ]),
    ],
  ];
}

const capabilityNames = [
  ...new Set(targets.flatMap((target) => [...target.capabilities, ...Object.keys(target.lacks)])),
].sort();

function capabilities() {
  if (!capabilityNames.length) return null;
  const lost = new Set(changesOfKind("lost-capability").map((change) => `${change.subject} ${change.target}`));
  const columns = byPlace(targets);
  const why = (name, target) =>
    `${target.id} lacks ${name}: ${Object.hasOwn(target.lacks, name) ? target.lacks[name] : "not reported"}`;
  function cell(name, target) {
    if (target.capabilities.includes(name))
      return h("span.cell.pass", { title: `${target.id} has ${name}` }, GLYPHS.pass);
    const click = () => go({ capability: name, lacking: target.id }, { to: "capabilities" });
    return h(
      `button.cell.${lost.has(`${name} ${target.id}`) ? "unexpected.changed" : "skip"}`,
      { title: why(name, target), "aria-label": `${target.id} lacks ${name}`, tabindex: -1, click },
      GLYPHS.skip,
    );
  }
  const row = (name) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("code", name)),
      columns.map((target) => h("td", cell(name, target))),
      h("td.rest"),
    );
  const grid = h("table.grid", targetHead("Capability", columns), h("tbody", capabilityNames.map(row)));
  const reason = h("p.reason", { role: "status" });
  watch(["capability", "lacking"], () => {
    const [name, target] = [stateOf("capability"), targetsById.get(stateOf("lacking"))];
    const answer =
      name && target && (target.capabilities.includes(name) ? `${target.id} has ${name}.` : why(name, target));
    replace(reason, answer || h("span.muted", "Choose a dash to see why the capability is missing."));
  });
  return h("div.panel", h("div.scroll", walkable(grid)), reason);
}

const isChecked = (tones) => Object.keys(tones).some((tone) => tone !== "skip");

function coverage() {
  if (!rows.length) return null;
  const rowsByRule = groupBy(rows, (row) => row.rule);
  const ids = [...new Set([...rules.keys(), ...rowsByRule.keys()])];
  const checkedOn = new Map(targets.map((target) => [target, new Set()]));
  for (const { target, row, tone } of allResults) if (tone !== "skip") checkedOn.get(target).add(row.rule);
  const option = (target) => [
    target.id,
    `${target.id}: ${number(checkedOn.get(target).size)} of ${count(ids.length, "rule")}`,
  ];

  function list() {
    const only = stateOf("covered");
    const covered = ids.map((id) => {
      const all = (rowsByRule.get(id) ?? []).flatMap((row) => row.results);
      const results = all.filter((result) => !only || result.target.id === only);
      const tones = {};
      for (const result of results) addTone(tones, result.tone);
      return { id, rule: rules.get(id), results, tones };
    });
    const rank = ({ tones }) => (failures(tones) ? 0 : tones.known ? 1 : isChecked(tones) ? 3 : 2);
    covered.sort((a, b) => rank(a) - rank(b));
    const about = ({ id, rule, results, tones }) => [
      h("a", matrixLink({ rule: id, only }), h("code", id)),
      " ",
      rule && h("span.tag", rule.basis),
      " ",
      !isChecked(tones) && [badge("known", "not checked"), " ", only && results[0]?.reason],
      rule && h("div.muted", rule.statement, sourceLinks(rule.sources)),
    ];
    const checked = covered.filter(({ tones }) => isChecked(tones)).length;
    const where = only || "at least one target";
    return [
      h(
        "p.muted",
        `${number(checked)} of ${count(ids.length, "rule")} were checked on ${where}. Broken and unchecked rules come first.`,
      ),
      table("coverage", ["Rule", "Cases", ...TONE_HEADER], covered, 15, (entry) => [
        about(entry),
        figure(new Set(entry.results.map((result) => result.row)).size),
        ...toneFigures(entry.tones, { rule: entry.id, only }),
      ]),
    ];
  }
  const menu = select("Target of the coverage", "covered", [["", "All targets"], ...targets.map(option)]);
  return [h("div.controls", menu), view(["covered"], list)];
}

function runs() {
  if (!report.runs.length) return null;
  const cells = (run) => [
    run.machine,
    run.shard && `${run.shard.index}/${run.shard.count}`,
    date(run.started),
    run.interrupted ? badge("unexpected", "interrupted") : duration(run.seconds),
    run.version,
    run.kernel,
    [h("code", run.command), labelsOf(run).map((label) => [" ", h("span.tag", label)])],
  ];
  return [
    table("runs", ["Machine", "Shard", "Started", "Took", "memcts", "Linux", "Command"], report.runs, 10, cells),
    report.unused.length > 0 && [
      h("h3", "Expectations that match nothing"),
      table("unused", ["Entry", "Selects"], report.unused, 10, (entry) => [h("code", entry.location), entry.selects]),
    ],
  ];
}
