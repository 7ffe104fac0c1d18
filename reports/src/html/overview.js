// The top of the page: the verdict, what needs attention, and what changed.

const GOOD_CHANGES = ["fix", "no-longer-skipped", "new-capability"];
const BAD_CHANGES = ["new-failure", "lost-target", "lost-capability", "new-skip", "lost-result"];
const toneOfChange = (kind) =>
  GOOD_CHANGES.includes(kind) ? "pass" : BAD_CHANGES.includes(kind) ? "unexpected" : "observed";

/** Whether the cards of "Needs attention" already show every change. */
const hasOnlyNewFailures = changeGroups.every(({ changes }) =>
  changes.every(({ result }) => result?.tone === "regression"),
);

/** A bar that shows the share of each tone. A single failure stays visible among a million passes. */
function toneBar(tones) {
  const present = Object.keys(TONES).filter((tone) => tones[tone]);
  return h(
    "div.bar",
    present.map((tone) =>
      h(`span.${tone}`, { style: `flex-grow:${tones[tone]}`, title: `${number(tones[tone])} ${TONES[tone]}` }),
    ),
  );
}

function overview() {
  const machines = new Set(targets.map((target) => target.machine));
  const simulated = targets.filter((target) => target.simulated).length;
  const started = report.runs.reduce((latest, run) => Math.max(latest, run.started), 0);
  const faults = [...new Set(report.runs.map((run) => run.fault).filter(Boolean))];
  const queues = [...new Set(report.runs.map((run) => run.queues).filter(Boolean))];
  const facts = [
    rows.length && count(rows.length, "case"),
    count(targets.length, "target") +
      (simulated ? ` (${simulated === targets.length ? "all" : simulated} simulated)` : ""),
    machines.size > 1 ? count(machines.size, "machine") : [...machines][0],
    date(started),
    queues.length && `${queues.join(" and ")} queues`,
    faults.length && `planted fault: ${faults.join(", ")}`,
  ];
  const tile = (tone) =>
    h(
      `button.tile.${tone}`,
      { click: () => showInMatrix({ show: tone }), title: "Show these in the matrix" },
      h("b", number(totals[tone])),
      tone === "unexpected" && totals.regression ? "other unexpected" : TONES[tone],
    );
  return h(
    "header",
    h(
      "div.verdict",
      h(
        "div",
        h(`h1.${report.isGood ? "pass" : "unexpected"}`, report.headline),
        h("p.muted", facts.filter(Boolean).join(" · ")),
      ),
      h(
        "div.tiles",
        Object.keys(TONES)
          .filter((tone) => totals[tone])
          .map(tile),
      ),
    ),
    rows.length > 0 && toneBar(totals),
    report.since !== null && changeSummary(),
    report.gaps.map((gap) => h("p.gap", { role: "alert" }, gap)),
    report.unchecked
      .slice(0, 10)
      .map(([reason, cases]) => h("p.gap", { role: "alert" }, `${count(cases, "result")} not checked: ${reason}`)),
  );
}

function changeSummary() {
  const since = date(report.since) || "the earlier report";
  if (!changeGroups.length) return h("p.since", `Nothing changed since ${since}.`);
  const link = (group) =>
    h(
      `a.badge.${toneOfChange(group.kind)}`,
      { href: hasOnlyNewFailures ? "#attention" : "#changes", click: () => showChanges(group) },
      `${group.heading}: ${number(group.changes.length)}`,
    );
  return h("p.since", `Since ${since}`, changeGroups.map(link));
}

/** One case that went wrong, with a tab for each target on which it did. */
function attentionCard(row, index) {
  const results = row.results.filter((result) => urgencyOf(result) <= 1).sort((a, b) => urgencyOf(a) - urgencyOf(b));
  const [tabs, body] = [h("div.tabs"), h("div")];
  function show(result) {
    press(tabs, results.indexOf(result));
    replace(body, evidence(result));
  }
  const more = paged(tabs, results, 12, (result) =>
    h("button", { click: () => show(result) }, h("code", result.target.id)),
  );
  show(results[0]);
  const where = results.length > 1 ? count(results.length, "target") : results[0].target.id;
  const title = h(
    "summary.title",
    badgesOf(results[0]),
    h("code.id", row.id),
    h("span.muted", `on ${where}`),
    h("span.gist", results[0].reason),
  );
  return h(`details.card.${results[0].tone}`, { open: index === 0 }, title, results.length > 1 && [tabs, more], body);
}

function attention() {
  const urgent = rows.filter((row) => row.urgency <= 1);
  if (!urgent.length) return null;
  const cards = h("div");
  return [cards, paged(cards, urgent, 6, attentionCard)];
}

const changeTabs = h("div.tabs");
const changeList = h("div.changes");

function showChanges(group) {
  press(changeTabs, changeGroups.indexOf(group));
  const subject = (change) =>
    change.result
      ? h("button.link", { click: () => openResult(change.result) }, h("code", change.subject))
      : h("code", change.subject);
  const cells = (change) => [subject(change), h("code", change.target), h("td.muted", change.before), change.after];
  replace(
    changeList,
    table(["What", "Target", "Before", "Now"], group.changes, group.changes.length > 200 ? 50 : 10, cells),
  );
}

function changes() {
  if (hasOnlyNewFailures) return null;
  const tab = (group) =>
    h(
      "button",
      { click: () => showChanges(group) },
      group.heading,
      " ",
      badge(toneOfChange(group.kind), number(group.changes.length)),
    );
  replace(changeTabs, changeGroups.map(tab));
  // New failures have just been shown in full.
  showChanges(changeGroups.find((group) => group.kind !== "new-failure") ?? changeGroups[0]);
  return [changeTabs, changeList];
}
