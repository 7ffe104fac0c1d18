// The reference tables: targets, capabilities, coverage by rule, and runs.

const figure = (value) => h("td.number", value ? number(value) : h("span.muted", "0"));
const failures = (tones) => (tones.regression ?? 0) + (tones.unexpected ?? 0);
const toneFigures = (tones) => [
  h("td.wide", toneBar(tones)),
  ...[tones.pass, failures(tones), tones.known, tones.observed, tones.skip].map(figure),
];
const TONE_HEADER = ["", "Pass", "Unexpected", "Known", "Observed", "Skip"];

function targetTable() {
  const name = (target) =>
    h(
      "button.link",
      {
        click: () => rows.length && showInMatrix({ target: target.id }),
        title: target.library || "linked-in reference",
      },
      h("code", target.id),
    );
  const absences = report.runs.flatMap((run) =>
    (run.absences ?? []).map(({ runtime, reason }) => ({ runtime, reason, machine: run.machine })),
  );
  const alike = [...groupBy(absences, ({ runtime, reason }) => `${runtime}\n${reason}`).values()];
  const machines = (group) => [...new Set(group.map((absence) => absence.machine))].join(", ");
  return [
    table(["Target", "Device", "Driver", "UR", ...TONE_HEADER], targets, 50, (target) => [
      name(target),
      [target.device, " ", simulatedMark(target)],
      target.driver,
      target.ur_release,
      ...toneFigures(target.tones),
    ]),
    alike.length > 0 && [
      h("h3", "Runtimes with no device"),
      table(["Runtime", "Machines", "Why"], alike, 10, (group) => [
        h("code", group[0].runtime),
        machines(group),
        group[0].reason,
      ]),
    ],
  ];
}

function capabilities() {
  const names = [
    ...new Set(targets.flatMap((target) => [...target.capabilities, ...Object.keys(target.lacks)])),
  ].sort();
  if (!names.length) return null;
  const lost = new Set(
    changeGroups
      .find((group) => group.kind === "lost-capability")
      ?.changes.map((change) => `${change.subject} ${change.target}`),
  );
  const columns = byPlace(targets);
  function row(name) {
    const reason = h("td.rest");
    function cell(target) {
      if (target.capabilities.includes(name))
        return h("span.cell.pass", { title: `${target.id} has ${name}` }, GLYPHS.pass);
      const why = `${target.id}: ${Object.hasOwn(target.lacks, name) ? target.lacks[name] : "not reported"}`;
      return h(
        `button.cell.${lost.has(`${name} ${target.id}`) ? "unexpected.changed" : "skip"}`,
        { title: why, click: () => replace(reason, why) },
        GLYPHS.skip,
      );
    }
    return h(
      "tr",
      h("th", { scope: "row" }, h("code", name)),
      columns.map((target) => h("td", cell(target))),
      reason,
    );
  }
  return [
    h("div.panel", h("div.scroll", h("table.grid", targetHead("Capability", columns), h("tbody", names.map(row))))),
    h("p.legend", "Choose a dash to see why the capability is missing."),
  ];
}

function coverage() {
  if (!rows.length) return null;
  const rowsByRule = groupBy(rows, (row) => row.rule);
  const covered = [...new Set([...rules.keys(), ...rowsByRule.keys()])].map((id) => {
    const cases = rowsByRule.get(id) ?? [];
    const tones = {};
    for (const row of cases) for (const result of row.results) addTone(tones, result.tone);
    return {
      id,
      rule: rules.get(id),
      cases: cases.length,
      tones,
      ran: Object.keys(tones).some((tone) => tone !== "skip"),
    };
  });
  const rank = ({ tones, ran }) => (failures(tones) ? 0 : tones.known ? 1 : ran ? 3 : 2);
  covered.sort((a, b) => rank(a) - rank(b));
  const about = ({ id, rule, ran }) => [
    h("button.link", { click: () => showInMatrix({ text: id }) }, h("code", id)),
    " ",
    rule && h("span.tag", rule.basis),
    " ",
    !ran && badge("known", "not checked"),
    rule && h("div.muted", rule.statement, sourceLinks(rule.sources)),
  ];
  return [
    h(
      "p.muted",
      `${number(covered.filter(({ ran }) => ran).length)} of ${count(covered.length, "rule")} were checked on at least one target. Broken and unchecked rules come first.`,
    ),
    table(["Rule", "Cases", ...TONE_HEADER], covered, 15, (entry) => [
      about(entry),
      figure(entry.cases),
      ...toneFigures(entry.tones),
    ]),
  ];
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
    h("code", run.command),
  ];
  return [
    table(["Machine", "Shard", "Started", "Took", "memcts", "Linux", "Command"], report.runs, 10, cells),
    report.unused.length > 0 && [
      h("h3", "Expectations that match nothing"),
      table(["Entry", "Selects"], report.unused, 10, (entry) => [h("code", entry.location), entry.selects]),
    ],
  ];
}
