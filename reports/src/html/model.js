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
  return { ...target, column, local, place: place.join("@"), tones: {}, nights: [], trends: [] };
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
    cause: null,
    // Only a case that has failed on some night has these.
    marks: null,
    flakeRate: null,
    onset: null,
    tone: "",
  }));
  return row;
});
const allResults = rows.flatMap((row) => row.results);
const rowsById = new Map(rows.map((row) => [row.id, row]));

const findResult = (caseId, targetId) => rowsById.get(caseId)?.results.find((result) => result.target.id === targetId);
const rerunOf = (result) => result.rare?.rerun ?? (result.rerunStem && result.rerunStem + result.row.id);

const changeGroups = report.changes.map(([kind, heading, packed]) => {
  const changes = packed.map(([indices, isRegression]) => {
    const [subject, target, before, after, benchmark] = indices.map((index) => report.texts[index]);
    const result = findResult(subject, target);
    const change = { kind, subject, target, before, after, benchmark, isRegression, result };
    if (change.result) change.result.change = change;
    return change;
  });
  return { kind, heading, changes };
});

for (const { target: id, nights, records, breaks, trends } of report.nights) {
  Object.assign(targetsById.get(id), { nights, trends });
  const note = (caseId, facts) => Object.assign(findResult(caseId, id) ?? {}, facts);
  for (const [caseId, marks, flakeRate] of records) note(caseId, { marks, flakeRate });
  for (const { onset, cases } of breaks) for (const caseId of cases) note(caseId, { onset });
}

const isUnexpected = ({ tone }) => tone === "regression" || tone === "unexpected";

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

/** The causes of failures, and after them a group for each other way of being unexpected, such as passing. */
const causes = report.causes.map((cause) => ({ ...cause, isFailure: true, results: [] }));
const causesById = new Map(causes.map((cause) => [cause.id, cause]));
const OTHER_CAUSES = {
  "unexpected-pass": "A case passes that is expected not to",
  "unexpected-skip": "A case is skipped that is expected to run",
  different: "An observation or a skip is not the expected one",
};
for (const result of rows.flatMap((row) => row.results)) {
  const id = causes[result.rare?.cause]?.id ?? (isUnexpected(result) && result.rare.verdict);
  if (!id) continue;
  if (!causesById.has(id)) causesById.set(id, { id, title: OTHER_CAUSES[id], results: [] });
  result.cause = causesById.get(id);
  result.cause.results.push(result);
}
for (const cause of causesById.values()) {
  cause.results.sort((a, b) => urgencyOf(a) - urgencyOf(b) || !a.rare.isExample - !b.rare.isExample);
  cause.example = cause.results[0];
}
const rankOf = ({ example, results }) =>
  example.tone === "regression" ? 0 : results.every((it) => it.flakeRate) ? 2 : 1;
const urgentCauses = [...causesById.values()].filter(({ example }) => isUnexpected(example));
urgentCauses.sort((a, b) => rankOf(a) - rankOf(b));
const excusedCauses = causes.filter(({ example }) => !isUnexpected(example));
