// The page in a real browser, and the published schema against real reports. See ci/checks/reports.sh.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import Ajv from "ajv/dist/2020.js";
import { chromium } from "playwright-core";

const SAMPLE = readFileSync(new URL("../schema-1/report.json", import.meta.url), "utf8");
const SCHEMA = JSON.parse(readFileSync(new URL("../../../docs/report.schema.json", import.meta.url), "utf8"));
const PATIENCE = 120_000;

const scratch = mkdtempSync(join(tmpdir(), "memcts-page-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, timeout: PATIENCE });
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

function memcts(exitCode, ...words) {
  const { status, stdout, stderr } = spawnSync(resolve(process.env.MEMCTS_BIN), words, {
    cwd: scratch,
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  assert.equal(status, exitCode, stdout.slice(-2000) + stderr);
}

/** Opens the page in `folder`. The test fails if the page throws, alerts or asks for another file. */
async function open(t, folder) {
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE);
  const address = pathToFileURL(join(scratch, folder, "report.html")).href;
  const mishaps = [];
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (message) => message.type() === "error" && mishaps.push(message.text()));
  page.on("dialog", (dialog) => (mishaps.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => request.url().startsWith(address) || mishaps.push(request.url()));
  t.after(() => page.close().then(() => assert.deepEqual(mishaps, [])));
  await page.goto(address);
  return page;
}

/** The page of `report`, compared with the report `old`. */
function render(t, name, report, old) {
  writeFileSync(join(scratch, `${name}.json`), JSON.stringify(report));
  writeFileSync(join(scratch, `${name}-old.json`), JSON.stringify(old));
  memcts(1, "report", `${name}.json`, "--against", `${name}-old.json`, "--out", name);
  return open(t, name);
}

const allPassing = (report) => ({
  ...report,
  results: report.results.map(({ reason, expected, ...rest }) => ({ ...rest, status: "pass" })),
});
const matrixCases = (page) => page.locator("#matrix tbody th").allTextContents();

test("a planted fault is at the top of the page as a regression, and its rerun command fails", async (t) => {
  const selection = ["--quiet", "--target", "reference:soft:0", "phys_mem::"];
  memcts(0, "run", ...selection, "--out", "clean");
  memcts(1, "run", ...selection, "--out", "faulty", "--fault", "close-ignores-retain");
  memcts(1, "report", "faulty", "--against", "clean", "--out", "planted");

  const page = await open(t, "planted");
  const card = page.locator("main section").first().locator(".card").first();
  assert.equal(await card.locator(".badge").first().textContent(), "regression");
  assert.equal(await card.locator(".id").textContent(), (await matrixCases(page))[0]);
  assert.ok((await card.boundingBox()).y < page.viewportSize().height / 2);
  memcts(1, ...(await card.locator(".command code").textContent()).split(" ").slice(1));

  const fits = new Ajv({ validateFormats: false }).compile(SCHEMA);
  for (const text of [SAMPLE, readFileSync(join(scratch, "planted/report.json"), "utf8")]) {
    assert.ok(fits(JSON.parse(text)), JSON.stringify(fits.errors));
  }
  assert.ok(!fits(JSON.parse(SAMPLE.replace('"status":"flaky"', '"status":"shaky"'))));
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
  assert.equal(await page.locator("#benchmarks circle").count(), 2);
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
  const range = (length) => [...Array(length).keys()];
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
});
