// The case-by-target matrix and its filters.

const ROWS_AT_ONCE = 60;
const COLUMNS_AT_ONCE = 60;
/** Up to this many targets have room for names that are not turned on their side. */
const UPRIGHT_COLUMNS = 8;
const GLYPHS = { pass: "✓", fail: "✕", crash: "!", timeout: "T", flaky: "~", skip: "–", observed: "○" };

const NO_FILTER = { text: "", target: "", suite: "", show: "" };
const filter = { ...NO_FILTER };
const controls = {};
const matrixBody = h("div");

const suiteOf = (row) => row.id.split("::")[0];

/** Sets the filters and brings the matrix into view. */
function showInMatrix(wanted) {
  Object.assign(filter, NO_FILTER, wanted);
  for (const [name, control] of Object.entries(controls)) control.value = filter[name];
  drawMatrix();
  document.getElementById("matrix").scrollIntoView();
}

function isShown(result) {
  if (filter.show === "changed") return result.change !== null;
  if (STATUSES.includes(filter.show)) return result.status === filter.show;
  return !filter.show || result.tone === filter.show;
}

function filtered() {
  const hasWords = (query) => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    return (text) => {
      const lower = text().toLowerCase();
      return words.every((word) => lower.includes(word));
    };
  };
  const [inTarget, inResult] = [hasWords(filter.target), hasWords(filter.text)];
  const columns = targets.filter((target) =>
    inTarget(() => `${target.id} ${target.device} ${target.driver} ${target.machine} ${target.ur_release}`),
  );
  const chosen = new Set(columns);
  const fits = (result) =>
    chosen.has(result.target) &&
    isShown(result) &&
    (!filter.text || inResult(() => `${result.row.id} ${result.row.rule} ${result.reason}`));
  return {
    columns,
    shownRows: rows.filter((row) => (!filter.suite || suiteOf(row) === filter.suite) && row.results.some(fits)),
  };
}

/** The head of a table with a column for each target, under its machine's name. */
function targetHead(corner, columns) {
  const places = [...groupBy(columns, (target) => target.place)];
  const isRoomy = columns.length <= UPRIGHT_COLUMNS;
  const upright = (target) => target.local.replace(":", "\n") + (target.simulated ? "\nsimulated" : "\n ");
  const sideways = (target) => target.local + (target.simulated ? " (sim.)" : "");
  const title = (target) => `${target.id}\n${target.device}${target.simulated ? " (simulated)" : ""}`;
  const name = (target) =>
    h("th.column", { scope: "col", title: title(target) }, h("span", isRoomy ? upright(target) : sideways(target)));
  const isGrouped = places.some(([place]) => place);
  return h(
    isRoomy ? "thead.roomy" : "thead",
    isGrouped &&
      h(
        "tr",
        h("th"),
        places.map(([place, members]) => h("th.place", { colspan: members.length, title: place }, h("span", place))),
        h("th"),
      ),
    h("tr", h("th", corner), columns.map(name), h("th.rest")),
  );
}

/** Columns in which the targets of one machine stand together. */
const byPlace = (columns) => [...groupBy(columns, (target) => target.place).values()].flat();

function matrixRow(row, columns) {
  const byTarget = new Map(row.results.map((result) => [result.target, result]));
  const cell = (result) =>
    result &&
    h(
      `button.cell.${result.tone}${result.change ? ".changed" : ""}`,
      {
        click: () => openResult(result),
        title: `${result.status} on ${result.target.id}\n${result.reason}`,
        "aria-label": `${result.status} on ${result.target.id}`,
      },
      GLYPHS[result.status],
    );
  return h(
    "tr",
    h("th", { scope: "row" }, h("code", row.id)),
    columns.map((target) => h("td", cell(byTarget.get(target)))),
    h("td.rest", row.rule),
  );
}

function drawMatrix(columnLimit = COLUMNS_AT_ONCE) {
  const { columns, shownRows } = filtered();
  // Where not all targets fit, those in trouble must be among the ones that do.
  const trouble = ({ tones }) => (tones.regression ? 0 : tones.unexpected ? 1 : 2);
  const kept = new Set(columns.toSorted((a, b) => trouble(a) - trouble(b)).slice(0, columnLimit));
  const shown = byPlace(columns.filter((target) => kept.has(target)));
  const body = h("tbody");
  const more = paged(body, shownRows, ROWS_AT_ONCE, (row) => matrixRow(row, shown));
  const moreColumns = h(
    "button.more",
    { click: () => drawMatrix(columnLimit + COLUMNS_AT_ONCE) },
    `Show more targets (${number(columns.length - shown.length)} left)`,
  );
  const corner = h("span", { role: "status" }, `${number(shownRows.length)} of ${count(rows.length, "case")}`);
  replace(
    matrixBody,
    h(
      "div.panel",
      h("div.scroll.tall", h("table.grid", targetHead(corner, shown), body), more),
      shown.length < columns.length && moreColumns,
    ),
  );
}

function matrix() {
  if (!rows.length) return null;
  const set = (name) => (value) => {
    filter[name] = value;
    drawMatrix();
  };
  const search = (name, label) =>
    h("input", {
      type: "search",
      placeholder: label,
      "aria-label": label,
      input: (event) => set(name)(event.target.value),
    });
  const kinds = [
    ...Object.entries(TONES),
    ...["fail", "crash", "timeout", "flaky"].map((status) => [status, status]),
    ["changed", "changed"],
  ];
  Object.assign(controls, {
    text: search("text", "Case, rule or message"),
    target: search("target", "Target, device or machine"),
    suite: select(
      "Suite",
      [
        ["", "All suites"],
        ...[...new Set(rows.map(suiteOf))]
          .sort()
          .slice(0, 100)
          .map((suite) => [suite, suite]),
      ],
      set("suite"),
    ),
    show: select("Result", [["", "All results"], ...kinds], set("show")),
  });
  drawMatrix();
  const key = (tone, status, text) => h("span", h(`span.cell.${tone}`, GLYPHS[status]), text ?? status);
  const legend = h(
    "p.legend",
    report.since !== null && key("regression", "fail", "new failure"),
    ["fail", "crash", "timeout", "flaky"].map((status) => key("unexpected", status)),
    key("known", "fail", "known failure"),
    ["pass", "observed", "skip"].map((status) => key(status, status)),
    report.since !== null && key("pass.changed", "pass", "changed"),
  );
  return [h("div.controls", Object.values(controls)), matrixBody, legend];
}
