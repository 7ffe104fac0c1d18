// The top of the page: the verdict, what needs attention, and what changed.

const GOOD_CHANGES = ["fix", "no-longer-skipped", "new-capability", "speedup"];
const BAD_CHANGES = ["new-failure", "lost-target", "lost-capability", "new-skip", "lost-result", "slowdown"];
const toneOfChange = (kind) =>
  GOOD_CHANGES.includes(kind) ? "pass" : BAD_CHANGES.includes(kind) ? "unexpected" : "observed";
const changesOfKind = (kind) => changeGroups.find((group) => group.kind === kind)?.changes ?? [];

/** How many results are unexpected. New failures are among them. */
const failures = (tones) => (tones.regression ?? 0) + (tones.unexpected ?? 0);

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

const labelsOf = (run) => Object.entries(run.labels ?? {}).map(([name, value]) => `${name} ${value}`);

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
    ...[...new Set(report.runs.flatMap(labelsOf))].slice(0, 4),
    queues.length && `${queues.join(" and ")} queues`,
    faults.length && `planted fault: ${faults.join(", ")}`,
  ];
  const figures = { ...totals, unexpected: failures(totals) };
  const words = { ...TONES, regression: "of them new", known: totals.known === 1 ? TONES.known : "known failures" };
  const tile = (tone) =>
    h(
      `a.tile.${tone}`,
      { ...matrixLink({ show: tone }), title: "Show these in the matrix" },
      h("b", number(figures[tone])),
      words[tone],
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
        ["unexpected", "regression", "known", "pass", "observed", "skip"].filter((tone) => figures[tone]).map(tile),
      ),
    ),
    rows.length > 0 && toneBar(totals),
    report.since !== null && [changeSummary(), changedTargets()],
    report.gaps.map((gap) => h("p.gap", { role: "alert" }, gap)),
    report.unchecked
      .slice(0, 10)
      .map(([reason, cases]) => h("p.gap", { role: "alert" }, `${count(cases, "result")} not checked: ${reason}`)),
  );
}

function changeSummary() {
  const when = date(report.since) || "the earlier report";
  if (!changeGroups.length) return h("p.since", `Nothing changed since ${when}.`);
  const badgeLink = ({ kind, heading, changes }) =>
    h(`a.badge.${toneOfChange(kind)}`, link("changes", { kind }), `${heading}: ${number(changes.length)}`);
  return h("p.since", `Since ${when}`, changeGroups.map(badgeLink));
}

/** A new release, driver or build is the likeliest cause of new failures, so it stands above them. */
function changedTargets() {
  const SHOWN = 3;
  const stepsOf = (changes) => JSON.stringify(changes.map(({ subject, before, after }) => [subject, before, after]));
  const byTarget = groupBy(changesOfKind("changed-target"), (change) => change.target);
  const groups = [...groupBy([...byTarget.values()], stepsOf).values()].map((alike) => {
    const changed = alike.map(([change]) => targetsById.get(change.target));
    return { steps: alike[0], changed, news: changed.reduce((sum, it) => sum + (it?.tones.regression ?? 0), 0) };
  });
  groups.sort((a, b) => b.news - a.news);
  function line({ steps, changed, news }) {
    const isRelease = ({ subject }) => ["UR release", "driver", "device"].includes(subject);
    const first = steps.toSorted((a, b) => isRelease(b) - isRelease(a)).slice(0, SHOWN);
    return h(
      "p.changed-target",
      h(
        "a",
        link("changes", { kind: "changed-target" }),
        changed.length > 1 ? count(changed.length, "target") : steps[0].target,
      ),
      " changed: ",
      joined(
        first.map(({ subject, before, after }) => changeOf(subject, before, after)),
        ", ",
      ),
      steps.length > SHOWN && ` and ${steps.length - SHOWN} more`,
      ". ",
      news > 0 && h("b", `New failures there: ${number(news)} of ${number(totals.regression)}.`),
    );
  }
  return groups.slice(0, SHOWN).map(line);
}

const REGRESSION_MEANING =
  "A new failure is a case that fails and did not before. A regression is any change on which --fail-on regression " +
  "fails, such as a new failure that no expectation excuses, a new skip, or a lost capability or target.";

function changes() {
  if (!changeGroups.length) return null;
  // New failures have just been shown in full.
  const usual =
    changeGroups.find(({ kind }) => kind !== "new-failure" && BAD_CHANGES.includes(kind)) ?? changeGroups[0];
  const chosen = () => changeGroups.find((group) => group.kind === stateOf("kind")) ?? usual;
  function tab(group) {
    const figure = badge(toneOfChange(group.kind), number(group.changes.length));
    const button = h(
      "button",
      { click: () => go({ kind: group.kind }, { to: "changes" }) },
      group.heading,
      " ",
      figure,
    );
    watch(["kind"], () => button.setAttribute("aria-pressed", group === chosen()));
    return button;
  }
  function subject({ result, benchmark, target, subject }) {
    if (result) return resultLink(result);
    return benchmark ? h("a", plotLink(target, benchmark), h("code", subject)) : h("code", idOf(subject));
  }
  const cells = (change) => [
    [subject(change), " ", change.isRegression && h("span.tag", "regression")],
    h("code", change.target),
    h("td.muted", change.before),
    change.after,
  ];
  function list() {
    const { kind, changes } = chosen();
    return h(
      "div.changes",
      table(kind, ["What", "Target", "Before", "Now"], changes, changes.length > 200 ? 50 : 10, cells),
    );
  }
  return [h("div.tabs", changeGroups.map(tab)), view(["kind"], list), h("p.legend", REGRESSION_MEANING)];
}
