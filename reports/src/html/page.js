// Puts the page together. A section with nothing to show is left out.

const sections = [
  ["attention", "Needs attention", causeCards("attention", urgentCauses)],
  ["changes", "Changes", changes()],
  ["nights", "Last nights", nights()],
  ["known", "Known failures", causeCards("known", excusedCauses)],
  ["matrix", "Matrix", matrix()],
  ["targets", "Targets", targetTable()],
  ["benchmarks", "Benchmarks", benchmarks()],
  ["capabilities", "Capabilities", capabilities()],
  ["connections", "Connections", connections()],
  ["coverage", "Coverage by rule", coverage()],
  ["runs", "Runs", runs()],
].filter(([, , content]) => content);

watch(["case", "target", "pair"], () => {
  const result = findResult(stateOf("case"), stateOf("target"));
  const pair = pairsById.get(stateOf("pair"));
  if (result)
    showDialog(resultTitle(result), [evidence(result), fieldList([["Cause", result.cause && causeLink(result)]])]);
  else if (pair) showDialog(...pairDetails(pair));
  else dialog.close();
});

const isTarget = (id) => targetsById.has(id);

/** For each value that names something in the report, what it names and whether that exists. */
const NAMED = {
  case: ["the case", (id) => rowsById.has(id)],
  target: ["a result on", (id) => !rowsById.has(stateOf("case")) || findResult(stateOf("case"), id)],
  pair: ["the pair", (id) => pairsById.has(id)],
  open: ["the cause", (ids) => ids.split(" ").every((id) => id === "none" || causesById.has(id))],
  cause: ["the cause", (id) => causesById.has(id)],
  kind: ["changes of the kind", (kind) => changeGroups.some((group) => group.kind === kind)],
  suite: ["the suite", (name) => suites.includes(name)],
  show: ["results of the kind", (kind) => SHOWN_KINDS.has(kind)],
  rule: ["the rule", (id) => rules.has(id) || rows.some((row) => row.rule === id)],
  only: ["the target", isTarget],
  covered: ["the target", isTarget],
  lacking: ["the target", isTarget],
  capability: ["the capability", (name) => capabilityNames.includes(name)],
  runtime: ["connections of", (name) => pairsByRuntime.has(name)],
  bench: ["benchmarks of", (id) => benchmarksByTarget.has(id)],
  plot: ["the benchmark", (id) => report.benchmarks.some((benchmark) => benchmark.id === id)],
  size: ["trends at the size", (bytes) => trendSizes.includes(Number(bytes))],
};

const staleNotice = h("div.stale", { role: "alert" });
watch([...Object.keys(NAMED), "text"], () => replace(staleNotice));

/** Drops from the state what the report does not have, as in a link to another night's page, and describes it. */
function dropStale() {
  const stale = Object.entries(NAMED).filter(([name, [, exists]]) => stateOf(name) && !exists(stateOf(name)));
  const missing = stale.map(([name, [what]]) => [`${what} `, h("code", stateOf(name))]);
  if (place && !sections.some(([id]) => id === place)) missing.push(["the section ", h("code", place)]);
  for (const [name] of stale) state.delete(name);
  const remains = rowsById.has(stateOf("case")) && !stateOf("target") && stateOf("case");
  const dismiss = h("button", { click: () => (go({}, { to: "", amends: true }), replace(staleNotice)) }, "Dismiss");
  const message = h(
    "span",
    "This link names ",
    joined(missing, " and "),
    ", which this report does not have. It may have been made for another night's report. ",
    remains && h("a", matrixLink({ text: remains }), "Show the case on the other targets"),
  );
  return missing.length > 0 && h("p.gap", message, dismiss);
}

function followAddress() {
  readAddress();
  const notice = dropStale();
  followState();
  replace(staleNotice, notice);
  // The browser itself returns to where the reader was in an entry that it has shown before.
  if (history.state) return;
  history.replaceState("visited", "");
  reveal();
}

document.title = `memcts: ${report.headline}`;
document.body.append(
  h(
    "div.top",
    h(
      "nav",
      h("b", "memcts"),
      sections.map(([id, title]) => h("a", link(id), title)),
    ),
    staleNotice,
  ),
  h(
    "main",
    overview(),
    sections.map(([id, title, content]) => h("section", { id }, h("h2", title), content)),
  ),
  dialog,
);
addEventListener("popstate", followAddress);
followAddress();
