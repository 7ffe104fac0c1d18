// One result in full: the broken rule, the evidence and the rerun command.

const VERDICTS = {
  "known-failure": "known failure",
  different: "not the expected result",
  "unexpected-pass": "unexpected pass",
  "unexpected-skip": "unexpected skip",
};

const badge = (tone, text) => h(`span.badge.${tone}`, text);
const simulatedMark = (target) => target.simulated && h("span.tag", "simulated");

function badgesOf(result) {
  const verdict = VERDICTS[result.rare?.verdict] ?? (result.rare?.unchecked && "not checked");
  const isNew = result.tone === "regression";
  return [
    isNew && badge("regression", TONES.regression),
    badge(isNew ? "unexpected" : result.tone, result.status),
    verdict && badge(isNew ? "unexpected" : result.tone, verdict),
    result.flakeRate > 0 && badge("known", "known flake"),
  ];
}

const resultValues = (result) => ({ case: result.row.id, target: result.target.id, pair: "" });
const resultLink = (result) => h("a", link("", resultValues(result)), h("code", idOf(result.row.id)));

const resultTitle = (result) =>
  h(
    "div.title",
    badgesOf(result),
    h("code.id", idOf(result.row.id)),
    h("span.muted", `on ${result.target.id}, ${duration(result.seconds)}`),
  );

/** Names and values, without the names whose value is missing. */
const fieldList = (fields) =>
  h(
    "dl",
    fields.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

function stripOf({ bytes, wrong_percent: parts }) {
  const place = (index) =>
    bytes ? size((bytes * index) / parts.length) : `${Math.round((100 * index) / parts.length)}%`;
  const part = (percent, index) =>
    h(
      "span",
      { title: `${place(index)} to ${place(index + 1)}: ${percent}% of the words are wrong` },
      percent > 0 && h("i", { style: `height:${Math.max(percent, 15)}%` }),
    );
  return h(
    "div.strip",
    h(
      "div.parts",
      {
        role: "img",
        "aria-label": `${parts.filter(Boolean).length} of ${parts.length} parts of the buffer hold wrong words`,
      },
      parts.map(part),
    ),
    h(
      "div.ends",
      h("span", "start"),
      h("span", "red is the share of wrong words"),
      h("span", bytes ? size(bytes) : "end"),
    ),
  );
}

function command(text) {
  const code = h("code", text);
  async function copy({ target: button }) {
    // The clipboard is closed to pages served over plain HTTP; there the selection has to do.
    getSelection().selectAllChildren(code);
    const copied = await navigator.clipboard?.writeText(code.textContent).then(
      () => true,
      () => false,
    );
    button.textContent = copied ? "Copied" : "Selected";
  }
  return h("div.command", code, h("button", { click: copy }, "Copy"));
}

function log(lines) {
  const SHOWN = 4;
  if (!lines?.length) return null;
  if (lines.length <= SHOWN + 1) return h("pre", lines.join("\n"));
  const earlier = h(
    "details",
    h("summary", count(lines.length - SHOWN, "earlier line")),
    h("pre", lines.slice(0, -SHOWN).join("\n")),
  );
  return [earlier, h("pre", lines.slice(-SHOWN).join("\n"))];
}

/** The first stack is shown, and the others unfold. */
function stacksOf(stacks) {
  function frameLine({ function: name = "??", source, library, address, repeats }) {
    const place = library ? (source ? `at ${source} (${library})` : `(${library}+${address})`) : `(${address})`;
    return `${name} ${place}${repeats ? `, ${repeats + 1} times` : ""}`;
  }
  const stack = ({ title, frames = [], missing }, index) =>
    h("details", index === 0 ? { open: "" } : {}, h("summary", title), h("pre", missing ?? frames.map(frameLine).join("\n")));
  return stacks.map(stack);
}

function sourceLinks(sources) {
  const link = (source) =>
    h(
      "a",
      { href: source, rel: "noreferrer", title: source },
      source
        .split("/")
        .filter(Boolean)
        .slice(-2)
        .join("/")
        .replace(/([0-9a-f]{9})[0-9a-f]{31}/, "$1"),
    );
  return sources.map((source) => [" ", /^https?:\/\//.test(source) ? link(source) : h("span.muted", source)]);
}

function evidence(result) {
  const { row, target, rare } = result;
  const { diagnosis = {}, expected } = rare ?? {};
  const rule = rules.get(row.rule);
  const about = descriptions.get(row.id);
  const rerun = rerunOf(result);
  const alone = {
    true: "Passes in a fresh worker: it needs the cases before it.",
    false: "Fails in a fresh worker too.",
  };
  const fields = [
    [
      { skip: "Skipped", observed: "Observed" }[result.status] ?? "Found",
      result.reason && h("strong.prose", result.reason),
    ],
    ["First", diagnosis.first && h("code", diagnosis.first)],
    ["Where", diagnosis.strip && stripOf(diagnosis.strip)],
    [
      "Rule",
      [h("code", row.rule), rule && [" ", h("span.tag", rule.basis), " ", rule.statement, sourceLinks(rule.sources)]],
    ],
    ["Case", about && [about.description, sourceLinks(about.source ? [about.source] : [])]],
    ["Before", result.change?.before],
    ["Nights", result.marks?.length > 1 && [recordStrip(result), recordWords(result)]],
    [
      "Expected",
      expected && [
        expected.status.join(" or "),
        expected.message && ` with “${expected.message}”`,
        ": ",
        linked(expected.reason),
        " ",
        h("span.muted", expected.location),
      ],
    ],
    [
      "Target",
      [
        [
          target.device,
          target.driver && `driver ${target.driver}`,
          target.ur_release && `UR ${target.ur_release}`,
          target.machine,
        ]
          .filter(Boolean)
          .join(" · "),
        " ",
        simulatedMark(target),
      ],
    ],
    ["Attached", rare?.attachments && h("pre", JSON.stringify(rare.attachments, null, 2))],
    ["Check", diagnosis.location && h("code", diagnosis.location)],
    ["Checker", diagnosis.checker && h("pre", diagnosis.checker.join("\n"))],
    ["Stack", diagnosis.stacks && stacksOf(diagnosis.stacks)],
    ["Steps", log(diagnosis.steps)],
    ["Last calls", log(diagnosis.calls)],
    ["Stderr", log(diagnosis.stderr?.trimEnd().split("\n"))],
    ["Kernel log", log(diagnosis.kernel_log)],
    ["Alone", alone[diagnosis.needs_predecessors]],
    [
      "Diagnosis",
      rare?.diagnosisOmitted && "This report has more diagnoses than fit on a page. This one is in report.json.",
    ],
    ["Rerun", rerun && command(rerun)],
  ];
  return fieldList(fields);
}

/** A link to the card of a result's cause. */
function causeLink({ cause }) {
  const section = urgentCauses.includes(cause) ? "attention" : "known";
  const title = h("a", link(section, { ...NO_DIALOG, open: cause.id }), cause.title.replaceAll("`", ""));
  return [title, " ", h("span.muted", count(cause.results.length, "result"))];
}

const NO_DIALOG = { case: "", target: "", pair: "" };
const closeDialog = () => go(NO_DIALOG);

const dialog = h("dialog", {
  "aria-label": "Details",
  click: (event) => event.target === dialog && closeDialog(),
  cancel: (event) => (event.preventDefault(), closeDialog()),
});

function showDialog(title, body) {
  const close = h("button.close", { click: closeDialog }, "Close");
  replace(dialog, h("div", close, title, body));
  if (!dialog.open) dialog.showModal();
  close.focus();
}
