// The report, unpacked from what data.rs wrote.

const report = JSON.parse(document.getElementById("data").textContent);
const STATUSES = ["pass", "fail", "crash", "timeout", "flaky", "skip", "observed"];

/** How results are coloured, counted and filtered, from most to least urgent. */
const TONES = {
  regression: "new failure",
  unexpected: "unexpected",
  known: "known failure",
  pass: "pass",
  observed: "observed",
  skip: "skip",
};

const targets = report.targets.map((target, column) => {
  const [local, ...place] = target.id.split("@");
  return { ...target, column, local, place: place.join("@"), tones: {} };
});
const targetsById = new Map(targets.map((target) => [target.id, target]));
const rules = new Map(report.rules.map((rule) => [rule.id, rule]));
const descriptions = new Map(report.cases.map((about) => [about.id, about]));

const rows = report.rows.map(([id, rule, cells]) => {
  const row = { id, rule: report.texts[rule] };
  row.results = cells.map(([column, status, micros, reason, rerunStem, rare]) => ({
    row,
    target: targets[column],
    status: STATUSES[status],
    seconds: micros / 1e6,
    reason: report.texts[reason],
    rerunStem: report.texts[rerunStem],
    rare,
    change: null,
    tone: "",
  }));
  return row;
});
const rowsById = new Map(rows.map((row) => [row.id, row]));

const findResult = (caseId, targetId) => rowsById.get(caseId)?.results.find((result) => result.target.id === targetId);
const rerunOf = (result) => result.rare?.rerun ?? (result.rerunStem && result.rerunStem + result.row.id);

const changeGroups = report.changes.map(([kind, heading, packed]) => {
  const changes = packed.map((indices) => {
    const [subject, target, before, after] = indices.map((index) => report.texts[index]);
    const change = { kind, subject, target, before, after, result: findResult(subject, target) };
    if (change.result) change.result.change = change;
    return change;
  });
  return { kind, heading, changes };
});

function toneOf({ rare, change, status }) {
  const verdict = rare?.verdict ?? "as-expected";
  if (verdict === "as-expected") return status;
  if (verdict === "known-failure") return "known";
  return change?.kind === "new-failure" ? "regression" : "unexpected";
}

function urgencyOf({ tone, change }) {
  if (tone === "regression") return 0;
  if (tone === "unexpected") return 1;
  if (change) return 2;
  return tone === "known" ? 3 : 4;
}

const totals = {};
const addTone = (tones, tone) => (tones[tone] = (tones[tone] ?? 0) + 1);
for (const row of rows) {
  row.urgency = 4;
  for (const result of row.results) {
    result.tone = toneOf(result);
    row.urgency = Math.min(row.urgency, urgencyOf(result));
    addTone(totals, result.tone);
    addTone(result.target.tones, result.tone);
  }
}
rows.sort((a, b) => a.urgency - b.urgency);
