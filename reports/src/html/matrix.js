// The case-by-target matrix and its filters.

const ROWS_AT_ONCE = 60;
const COLUMNS_AT_ONCE = 60;
/** Up to this many targets have room for names that are not turned on their side. */
const UPRIGHT_COLUMNS = 8;
const GLYPHS = { pass: "✓", fail: "✕", crash: "!", timeout: "T", flaky: "~", skip: "–", observed: "○" };

/** `text` and `on` are words to search for. `only` is a target, and it and the others must match exactly. */
const FILTERS = ["text", "on", "only", "suite", "show", "rule", "cause"];
const FIRST_ROWS = { "more.matrix": "" };
const NO_FILTER = { ...Object.fromEntries(FILTERS.map((name) => [name, ""])), ...FIRST_ROWS };

const suiteOf = (row) => row.id.split("::")[0];
const suites = [...new Set(rows.map(suiteOf))].sort().slice(0, 100);

/** A link to the matrix with only these filters. */
const matrixLink = (filters) => link("matrix", { ...NO_FILTER, ...NO_DIALOG, ...filters });

/** What the menu of results offers: each choice's name, and which results it shows. */
const SHOWN_KINDS = new Map([
  ["", ["All results", () => true]],
  ...Object.entries(TONES).map(([tone, name]) => [tone, [name, (result) => result.tone === tone]]),
  ["unexpected", [TONES.unexpected, isUnexpected]],
  ...["fail", "crash", "timeout", "flaky"].map((status) => [status, [status, (result) => result.status === status]]),
  ["flake", ["known flake", (result) => result.flakeRate > 0]],
  ["changed", ["changed", (result) => result.change !== null]],
]);

function filtered() {
  const filter = Object.fromEntries(FILTERS.map((name) => [name, stateOf(name)]));
  const [, isShown] = SHOWN_KINDS.get(filter.show);
  const hasWords = (query) => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    return (text) => {
      const lower = text().toLowerCase();
      return words.every((word) => lower.includes(word));
    };
  };
  const [inTarget, inResult] = [hasWords(filter.on), hasWords(filter.text)];
  const columns = targets.filter(
    (target) =>
      (!filter.only || target.id === filter.only) &&
      inTarget(() => `${target.id} ${target.device} ${target.driver} ${target.machine} ${target.ur_release}`),
  );
  const chosen = new Set(columns);
  const fits = (result) =>
    chosen.has(result.target) &&
    isShown(result) &&
    (!filter.rule || result.row.rule === filter.rule) &&
    (!filter.cause || result.cause?.id === filter.cause) &&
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
    h(
      "th.column",
      { scope: "col", title: title(target), "data-target": target.id },
      h("span", isRoomy ? upright(target) : sideways(target)),
    );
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
        click: () => go(resultValues(result)),
        tabindex: -1,
        title: `${result.status} on ${result.target.id}\n${result.reason}`,
        "aria-label": `${row.id}: ${result.status} on ${result.target.id}`,
      },
      GLYPHS[result.status],
    );
  return h(
    "tr",
    h("th", { scope: "row" }, h("code", idOf(row.id))),
    columns.map((target) => h("td", cell(byTarget.get(target)))),
    h("td.rest", row.rule),
  );
}

function matrixTable() {
  const columnLimit = Math.max(COLUMNS_AT_ONCE, Number(stateOf("more.columns")) || 0);
  const { columns, shownRows } = filtered();
  // Where not all targets fit, those in trouble must be among the ones that do.
  const trouble = ({ tones }) => (tones.regression ? 0 : tones.unexpected ? 1 : 2);
  const kept = new Set(columns.toSorted((a, b) => trouble(a) - trouble(b)).slice(0, columnLimit));
  const shown = byPlace(columns.filter((target) => kept.has(target)));
  const body = h("tbody");
  const more = paged("matrix", body, shownRows, ROWS_AT_ONCE, (row) => matrixRow(row, shown));
  function showMoreColumns() {
    go({ "more.columns": columnLimit + COLUMNS_AT_ONCE }, { amends: true });
    const added = byPlace(columns).find((target) => !kept.has(target));
    const heads = [...document.querySelectorAll("#matrix th.column")];
    const position = heads.findIndex((head) => head.dataset.target === added.id);
    const cell = document.querySelector(`#matrix tbody td:nth-of-type(${position + 1}) button`);
    focusOn(cell ?? document.querySelector("#matrix h2"));
  }
  const left = `Show more targets (${number(columns.length - shown.length)} left)`;
  replace(matrixCount, `${number(shownRows.length)} of ${count(rows.length, "case")}`);
  return h(
    "div.panel",
    h("div.scroll.tall", walkable(h("table.grid", targetHead("Case", shown), body)), more),
    !shownRows.length && h("p.empty", "No result matches the filters."),
    shown.length < columns.length && h("button.more", { click: showMoreColumns }, left),
  );
}

const matrixCount = h("span.muted", { role: "status" });

/** The filters that only links set, and a button that clears every filter. */
function activeFilters() {
  const undo = (values) => () => {
    go({ ...values, ...FIRST_ROWS });
    focusOn(document.querySelector("#matrix h2"));
  };
  const named = { only: "Target", rule: "Rule", cause: "Cause" };
  const chip = ([name, label]) =>
    stateOf(name) &&
    h(
      "button.chip",
      { click: undo({ [name]: "" }), title: "Remove this filter" },
      `${label}: ${name === "cause" ? causesById.get(stateOf(name)).title : stateOf(name)} ✕`,
    );
  return [
    Object.entries(named).map(chip),
    FILTERS.some(stateOf) && h("button", { click: undo(NO_FILTER) }, "Clear filters"),
  ];
}

function matrix() {
  if (!rows.length) return null;
  const kinds = [...SHOWN_KINDS].map(([kind, [name]]) => [kind, name]);
  const controls = [
    search("Case, rule or message", "text", FIRST_ROWS),
    search("Target, device or machine", "on", FIRST_ROWS),
    select("Suite", "suite", [["", "All suites"], ...suites.map((suite) => [suite, suite])], FIRST_ROWS),
    select("Result", "show", kinds, FIRST_ROWS),
    view(FILTERS, activeFilters),
    matrixCount,
  ];
  const key = (tone, status, text) => h("span", h(`span.cell.${tone}`, GLYPHS[status]), text ?? status);
  const legend = h(
    "p.legend",
    report.since !== null && key("regression", "fail", "new failure"),
    ["fail", "crash", "timeout", "flaky"].map((status) => key("unexpected", status)),
    key("known", "fail", "known failure"),
    ["pass", "observed", "skip"].map((status) => key(status, status)),
    report.since !== null && key("pass.changed", "pass", "the dot marks a change"),
    h("span.keys", GRID_HELP),
  );
  return [h("div.controls", controls), view([...FILTERS, "more.columns"], matrixTable), legend];
}
