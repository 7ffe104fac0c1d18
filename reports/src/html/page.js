// Puts the page together. A section with nothing to show is left out.

const sections = [
  ["attention", "Needs attention", attention()],
  ["changes", "Changes", changes()],
  ["matrix", "Matrix", matrix()],
  ["targets", "Targets", targetTable()],
  ["benchmarks", "Benchmarks", benchmarks()],
  ["capabilities", "Capabilities", capabilities()],
  ["connections", "Connections", connections()],
  ["coverage", "Coverage by rule", coverage()],
  ["runs", "Runs", runs()],
].filter(([, , content]) => content);

document.title = `memcts: ${report.headline}`;
document.body.append(
  h(
    "nav",
    h("b", "memcts"),
    sections.map(([id, title]) => h("a", { href: `#${id}` }, title)),
  ),
  h(
    "main",
    overview(),
    sections.map(([id, title, content]) => h("section", { id }, h("h2", title), content)),
  ),
  dialog,
);

function followAddress() {
  const fragment = location.hash.slice(1);
  const wanted = new URLSearchParams(fragment);
  const result = findResult(wanted.get("case"), wanted.get("target"));
  if (result) openResult(result);
  else document.getElementById(fragment)?.scrollIntoView();
}
addEventListener("hashchange", followAddress);
followAddress();
