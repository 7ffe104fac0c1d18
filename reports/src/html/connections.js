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
const surplus = (link) => CLASSES.indexOf(link.measured) - CLASSES.indexOf(link.claimed);
const letter = (name) => name?.[0].toUpperCase() ?? "✕";

function connectionCell(link) {
  if (!link) return h("td.unmeasured", "·");
  const title = `${link.from} → ${link.to}\nclaimed ${link.claimed} (${link.claim}), measured ${link.measured ?? "nothing that works"}`;
  const look = surplus(link) < 0 ? "regression" : link.claimed;
  const text = surplus(link) === 0 ? letter(link.claimed) : `${letter(link.claimed)}→${letter(link.measured)}`;
  return h("td", h(`button.pair.${look}.${link.claim}`, { title, click: () => openResult(link.result) }, text));
}

function connectionGrid(memory, links) {
  const endpoints = [...new Set(links.flatMap((link) => [link.from, link.to]))];
  // A label ends in its context, and the endpoints of one context belong side by side.
  const contextFirst = (label) => label.split(" ").reverse().join(" ");
  endpoints.sort((a, b) => contextFirst(a).localeCompare(contextFirst(b), "en", { numeric: true }));
  // Where several cases measured a pair, the worst measurement stands.
  const byPair = new Map(
    links.toSorted((a, b) => surplus(b) - surplus(a)).map((link) => [`${link.from}\n${link.to}`, link]),
  );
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
  return h("figure.panel", h("figcaption", memory), h("table.pairs", head, endpoints.map(row)));
}

function connections() {
  const links = report.connections.flatMap(([column, caseId, cells]) => {
    const result = findResult(caseId, targets[column].id);
    return cells.map((cell) => ({ ...cell, result }));
  });
  if (!links.length) return null;
  const isBroken = (group) => group.some((link) => surplus(link) < 0);
  // Each target measures its own pairs, so the targets of one runtime together fill one matrix.
  const runtimeOf = ({ result }) => result.target.id.replace(/:\d+(?=@|$)/, ":*");
  const byRuntime = [...groupBy(links, runtimeOf).values()];
  byRuntime.sort((a, b) => isBroken(b) - isBroken(a) || b.length - a.length);
  const grids = h("div.figures");
  const show = (index) =>
    replace(
      grids,
      [...groupBy(byRuntime[index], (link) => link.memory)]
        .sort()
        .map(([memory, group]) => connectionGrid(memory, group)),
    );
  show(0);
  const options = byRuntime.map((group, index) => [
    index,
    runtimeOf(group[0]) + (isBroken(group) ? " (claims too much)" : ""),
  ]);
  const legend = h(
    "p.legend",
    CLASSES.toReversed().map((name) =>
      h("span", h(`span.pair.${name}`, letter(name)), `${name}: ${CLASS_MEANINGS[name]}`),
    ),
    h("span", h("span.pair.regression", "U→M"), "claimed, then measured"),
    h("span", h("span.pair.none.derived", " "), "derived from UR's promises, not declared"),
  );
  return [
    h("div.controls", select("Runtime of the connection matrix", options, show)),
    grids,
    legend,
    h("p.legend", ENDPOINT_MEANING),
  ];
}
