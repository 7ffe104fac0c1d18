// The connection matrix: for each ordered pair of endpoints, the claimed and the measured class.

const CLASSES = ["none", "migratable", "unified"];
const CLASS_MEANINGS = {
  unified: "usable as it is",
  migratable: "the runtime can copy it across",
  none: "only through the host",
};

const ENDPOINT_MEANING =
  "An endpoint is a device in a context: its own, a second one, or a joint one with the platform's other devices.";

/** Negative where less works than the runtime claims. */
const surplus = (pair) => CLASSES.indexOf(pair.measured) - CLASSES.indexOf(pair.claimed);
const letter = (name) => name?.[0].toUpperCase() ?? "✕";

const pairs = report.connections.flatMap(([column, caseId, cells]) => {
  const result = findResult(caseId, targets[column].id);
  // Each target measures its own pairs, so the targets of one runtime together fill one matrix.
  const runtime = result.target.id.replace(/:\d+(?=@|$)/, ":*");
  const idOfPair = ({ memory, from, to }) => [runtime, memory, from, to].join("/");
  return cells.map((cell) => ({ ...cell, result, runtime, id: idOfPair(cell) }));
});
const pairsByRuntime = groupBy(pairs, (pair) => pair.runtime);
// Where several cases measured a pair, the worst measurement stands.
const pairsById = new Map(pairs.toSorted((a, b) => surplus(b) - surplus(a)).map((pair) => [pair.id, pair]));

function connectionCell(pair) {
  if (!pair) return h("td.unmeasured", "·");
  const title = `${pair.from} → ${pair.to}\nclaimed ${pair.claimed} (${pair.claim}), measured ${pair.measured ?? "nothing that works"}`;
  const look = surplus(pair) < 0 ? "regression" : pair.claimed;
  const text = surplus(pair) === 0 ? letter(pair.claimed) : `${letter(pair.claimed)}→${letter(pair.measured)}`;
  const attributes = { title, "aria-label": title, tabindex: -1, click: () => go({ pair: pair.id }) };
  return h("td", h(`button.pair.${look}.${pair.claim}`, attributes, text));
}

/** The title and body of a pair's dialog. A case measures many pairs, and describes only the first that is broken. */
function pairDetails(pair) {
  const { result, claimed, measured } = pair;
  const isBroken = surplus(pair) < 0;
  const described = pairs.find((other) => other.result === result && surplus(other) < 0);
  const meaning = (name) => `${name}: ${CLASS_MEANINGS[name]}`;
  const title = h(
    "div.title",
    isBroken ? badge("regression", "claims too much") : badge("pass", "works as claimed"),
    h("b", `${pair.from} → ${pair.to}`),
    h("span.muted", `${pair.memory}, on ${pair.runtime}`),
  );
  const elsewhere =
    described && described !== pair && ` Its message is about another pair, ${described.from} → ${described.to}.`;
  const fields = fieldList([
    ["Claimed", [meaning(claimed), " ", h("span.tag", pair.claim)]],
    ["Measured", measured ? meaning(measured) : "The data did not arrive by any route."],
    ["By", [resultLink(result), ` on ${result.target.id}.`, elsewhere]],
  ]);
  return [title, [fields, described === pair && result.reason && evidence(result)]];
}

function connectionGrid(memory, pairs) {
  const endpoints = [...new Set(pairs.flatMap((pair) => [pair.from, pair.to]))];
  // A label ends in its context, and the endpoints of one context belong side by side.
  const contextFirst = (label) => label.split(" ").reverse().join(" ");
  endpoints.sort((a, b) => contextFirst(a).localeCompare(contextFirst(b), "en", { numeric: true }));
  const byPair = new Map(pairs.map((pair) => [`${pair.from}\n${pair.to}`, pairsById.get(pair.id)]));
  const head = h(
    "tr",
    h("th.muted", "from ↓  to →"),
    endpoints.map((to) => h("th.column", { scope: "col" }, h("span", to))),
  );
  const row = (from) =>
    h(
      "tr",
      h("th", { scope: "row" }, from),
      endpoints.map((to) => connectionCell(byPair.get(`${from}\n${to}`))),
    );
  return h("figure.panel", h("figcaption", memory), walkable(h("table.pairs", head, endpoints.map(row))));
}

function connections() {
  if (!pairs.length) return null;
  const isBroken = (group) => group.some((pair) => surplus(pair) < 0);
  const groups = [...pairsByRuntime.values()].sort((a, b) => isBroken(b) - isBroken(a) || b.length - a.length);
  const options = groups.map((group) => [
    group[0].runtime,
    group[0].runtime + (isBroken(group) ? " (claims too much)" : ""),
  ]);
  function grids() {
    const byMemory = groupBy(pairsByRuntime.get(stateOf("runtime")) ?? groups[0], (pair) => pair.memory);
    return h(
      "div.figures",
      [...byMemory].sort().map(([memory, group]) => connectionGrid(memory, group)),
    );
  }
  const legend = h(
    "p.legend",
    CLASSES.toReversed().map((name) =>
      h("span", h(`span.pair.${name}`, letter(name)), `${name}: ${CLASS_MEANINGS[name]}`),
    ),
    h("span", h("span.pair.regression", "U→M"), "claimed, then measured"),
    h("span", h("span.pair.regression", "✕"), "the data did not arrive by any route"),
    h("span", h("span.pair.unmeasured", "·"), "not measured"),
    h("span", h("span.pair.none.derived", " "), "derived from UR's promises, not declared"),
  );
  return [
    h("div.controls", select("Runtime of the connection matrix", "runtime", options)),
    view(["runtime"], grids),
    legend,
    h("p.legend", ENDPOINT_MEANING),
  ];
}
