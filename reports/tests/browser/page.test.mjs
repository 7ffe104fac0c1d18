// What the page shows, in a real browser, and the published schema against real reports.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SAMPLE, allPassing, fitsSchema, load, matrixCases, memcts, open, range, render, save } from "./support.mjs";

test("a planted fault is at the top of the page as a new failure, and its rerun command fails", async (t) => {
  const selection = ["--quiet", "--target", "reference:soft:0", "phys_mem::"];
  memcts(0, "run", ...selection, "--out", "clean");
  memcts(1, "run", ...selection, "--out", "faulty", "--fault", "close-ignores-retain");
  memcts(1, "report", "faulty", "--against", "clean", "--out", "planted");

  const page = await open(t, "planted");
  const card = page.locator("main section").first().locator(".card").first();
  assert.match(await card.locator(".badge").first().textContent(), /new failure/);
  assert.equal(await page.locator("#matrix tbody tr:first-child .regression").count(), 1);
  assert.ok(
    load("planted")
      .comparison.changes.map((it) => it.subject)
      .includes(await card.locator(".id").textContent()),
  );
  assert.ok((await card.boundingBox()).y < page.viewportSize().height / 2);
  memcts(1, ...(await card.locator(".command code").textContent()).split(" ").slice(1));

  for (const report of [JSON.parse(SAMPLE), load("planted")])
    assert.ok(fitsSchema(report), JSON.stringify(fitsSchema.errors));
  assert.ok(!fitsSchema(JSON.parse(SAMPLE.replace('"status":"flaky"', '"status":"shaky"'))));
});

test("filters narrow the matrix, and a cell opens its diagnosis at an address of its own", async (t) => {
  const sample = JSON.parse(SAMPLE);
  const page = await render(t, "filters", sample, allPassing(sample));
  assert.equal((await matrixCases(page)).length, 9);
  await page.getByLabel("Suite").selectOption("ipc_event");
  assert.equal((await matrixCases(page)).length, 3);
  await page.locator(".tile.known").click();
  assert.deepEqual(await matrixCases(page), ["ipc_event::wait::blocks"]);
  await page.getByLabel("Result", { exact: true }).selectOption("");
  await page.getByLabel("Target, device or machine").fill("lab2");
  assert.deepEqual(await matrixCases(page), ["connection::buffer::two_devices"]);
  await page.getByLabel("Target, device or machine").fill("");
  await page.getByLabel("Case, rule or message").fill("WORDS differ");
  await page.locator("#matrix button.cell").click();

  await page.reload();
  const shown = await page.locator("dialog[open]").innerText();
  for (const text of [
    "word 262144",
    "A kernel sees the host's data",
    "urQueueFinish",
    "page fault",
    sample.results.at(-1).rerun,
  ]) {
    assert.ok(shown.includes(text), text);
  }
  assert.equal(await page.locator("dialog .parts i").count(), 4);
});

test("every section shows its part of the report, also on a phone", async (t) => {
  const sample = JSON.parse(SAMPLE);
  const page = await render(t, "sections", sample, allPassing(sample));
  assert.match(await page.locator(".gap").last().textContent(), /shard 2\/2 of lab1 is missing/);
  assert.deepEqual(await page.locator("#connections button.pair").allTextContents(), ["U", "M", "N→✕"]);
  assert.match(await page.locator("#coverage").innerText(), /5 of 5 rules were checked/);
  assert.match(await page.locator("#runs").innerText(), /known\.toml:19/);
  assert.equal(await page.locator("#benchmarks .curves circle").count(), 2);
  assert.match(await page.locator("#benchmarks .lengths").innerText(), /250 µs/);
  await page.locator("#capabilities button.cell").click();
  assert.match(await page.locator("#capabilities").innerText(), /has no USM IPC/);

  await page.setViewportSize({ width: 390, height: 800 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});

test("markup and control characters in any text stay text", async (t) => {
  const hostile = "</script><!--<img src=x onerror=alert(1)>\"'\x1b\u202e";
  const fixed = new Set(["status", "verdict", "basis", "unit", "claimed", "claim", "measured", "kind"]);
  const spoil = (value, key) => {
    if (Array.isArray(value)) return value.map((item) => spoil(item, key));
    if (value?.constructor === Object)
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, spoil(item, name)]));
    return typeof value === "string" && !fixed.has(key) ? `javascript:${value}${hostile}` : value;
  };
  const report = spoil(JSON.parse(SAMPLE));
  const page = await render(t, "hostile", report, allPassing(report));
  assert.equal(await page.locator("img, a[href^=javascript]").count(), 0);
  const text = await page.locator("main").textContent();
  assert.ok(text.includes("Example GPU</script><!--<img src=x onerror=alert(1)>\"'\\u{1b}\\u{202e}"));
  assert.doesNotMatch(text, /[\x1b\u202e]/);
});

test("100,000 results draw a bounded page in which any of them can be found", async (t) => {
  const targets = range(100).map((index) => ({
    id: `ur:cuda:${index % 5}@m${Math.floor(index / 5)}`,
    machine: `m${Math.floor(index / 5)}`,
    simulated: false,
  }));
  const result = (target, index) => ({
    case: `suite::case_${index}_`,
    target: target.id,
    status: "pass",
    rule: `rule-${index % 80}`,
    seconds: 0.01,
  });
  const old = {
    schema: 1,
    targets,
    results: targets.flatMap((target) => range(1000).map((index) => result(target, index))),
  };
  const report = {
    ...old,
    results: old.results.with(-1, { ...old.results.at(-1), status: "fail", reason: "the needle" }),
  };
  const page = await render(t, "large", report, old);

  assert.ok((await page.locator("*").count()) < 20_000);
  assert.equal(await page.locator("#matrix tbody tr:first-child .regression").count(), 1);
  await page.getByLabel("Case, rule or message").fill("case_777_");
  assert.deepEqual(await matrixCases(page), ["suite::case_777_"]);
  await page.getByRole("button", { name: "Show more targets" }).click();
  assert.equal(await page.locator("#matrix button.cell").count(), 100);
  assert.match(await page.locator(":focus").getAttribute("aria-label"), /case_777_: pass on/);
});

test("failures are grouped by cause, and a known finding has its explanation and fix", async (t) => {
  const target = {
    id: "ur:level-zero-v2:0",
    simulated: true,
    library: "libur_loader.so.0",
    backend: "level-zero-v2",
    ur_release: "2026.2",
  };
  const failure = (id, reason) => ({ case: id, target: target.id, status: "fail", rule: "r", seconds: 0, reason });
  const results = [
    ...range(9).map((index) => failure(`suite::case_${index}`, `round ${index}: urX returned INVALID_VALUE`)),
    failure(
      "phys_mem::errors::create_off_the_granularity::tiny",
      "urPhysicalMemCreate returned INVALID_VALUE; expected INVALID_SIZE",
    ),
  ];
  save("causes.json", { schema: 1, targets: [target], results });
  memcts(1, "report", "causes.json", "--out", "causes");
  const known = load("causes").causes.find((cause) => cause.known);

  const page = await open(t, "causes");
  const cards = page.locator("#attention .card");
  assert.deepEqual(await cards.locator(".cause").allTextContents(), ["urX returned INVALID_VALUE", known.title]);
  assert.match(await cards.first().locator("summary").innerText(), /not a known finding.*9 results/s);
  await cards.last().locator(".cause").click();
  const shown = (await cards.last().innerText()).replace(/\s+/g, " ");
  for (const text of [known.explanation, known.fix])
    assert.ok(shown.includes(text.replaceAll("`", "").replace(/\s+/g, " ")), shown);

  await page.getByText("Show all 9 in the matrix").click();
  assert.equal((await matrixCases(page)).length, 9);
  await page.locator("#matrix button.cell").last().click();
  await page.locator("dialog").getByRole("link", { name: "urX returned INVALID_VALUE" }).click();
  assert.equal(await page.locator("dialog[open]").count(), 0);
  assert.equal(await page.locator("summary:focus .cause").textContent(), "urX returned INVALID_VALUE");
});

test("a connection cell shows its own pair, and a failure only if it is that pair's", async (t) => {
  const pair = (from, to, measured) => ({
    from,
    to,
    memory: "buffer",
    claimed: "unified",
    claim: "declared",
    measured,
  });
  const sample = JSON.parse(SAMPLE);
  Object.assign(sample.results[0], {
    status: "fail",
    reason: "from A to B: only zeros",
    connections: [pair("A", "A", "unified"), pair("A", "B", null), pair("B", "A", "none")],
  });
  const page = await render(t, "pairs", sample, allPassing(sample));
  const shown = [];
  for (const cell of await page.locator("#connections button.pair").all()) {
    await cell.click();
    await page.reload();
    shown.push(await page.locator("dialog[open]").innerText());
    await page.keyboard.press("Escape");
  }
  assert.deepEqual(
    shown.map((text) => text.includes("only zeros")),
    [false, true, false],
  );
  assert.match(shown[0], /works as claimed\s+A → A/);
  assert.match(shown[2], /claims too much\s+B → A.*about another pair, A → B/s);
  assert.match(
    await page.locator("#connections .legend").first().innerText(),
    /✕\s+the data did not arrive.*·\s+not measured/s,
  );
});

test("a benchmark in which importing pays says so, and plots the import above the heap", async (t) => {
  const sample = JSON.parse(SAMPLE);
  // Some medians of an H200, from docs/bench.md.
  const series = (name, rates) => ({
    name,
    status: "pass",
    points: rates.map((rate, index) => ({
      bytes: 2 ** [16, 22, 26][index],
      median: rate * 1e9,
      low: rate * 0.95e9,
      high: rate * 1.05e9,
      samples: 9,
    })),
  });
  const note =
    "registered: pays for its import and release with one copy from 16 MiB, and within ten copies from 1 MiB";
  Object.assign(sample.benchmarks[0], {
    series: [series("registered", [4.46, 30.6, 48.3]), series("plain heap", [2.81, 9.19, 4.32])],
    notes: [note],
  });
  const page = await render(t, "pays", sample, sample);
  const plot = page.locator("#benchmarks figure").first();
  assert.deepEqual(await plot.locator(".note").allTextContents(), [note]);
  assert.deepEqual(await plot.locator(".legend > span").allTextContents(), ["registered", "plain heap"]);
  const heights = await plot.locator(".curves circle").evaluateAll((dots) => dots.map((dot) => dot.cy.baseVal.value));
  assert.ok(
    range(3).every((index) => heights[index] < heights[index + 3]),
    String(heights),
  );
  assert.match(await plot.locator(".curves circle").nth(2).textContent(), /registered, 64 MiB: 48.3 GB\/s/);
});
