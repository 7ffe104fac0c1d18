// Getting around the page: its address, links, filters, the keyboard and a phone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, eventually, matrixCases, memcts, open, range, save } from "./support.mjs";

const [A, B] = ["ur:level-zero-v2:1", "ur:level-zero-v2:10"];
const IDS = [A, B, "ur:cuda:0", "ur:opencl:0"];
const caseId = (index) =>
  `${index % 2 ? "ipc_mem" : "connection"}::context_wide::host_reads_through_another_queue::${100 + index}`;

// Tonight A has a new UR release and 15 new failures, each with a cause of its own. B has one new
// failure and an old one, and the OpenCL target skips a rule.
function night(isTonight) {
  const targets = IDS.map((id) => ({
    id,
    simulated: false,
    machine: "lab",
    ur_release: isTonight && id === A ? "2026.2" : "2026.1",
    capabilities: id === B ? [] : ["ipc-event"],
    lacks: id === B ? { "ipc-event": "the driver is too old" } : {},
  }));
  function result(target, index) {
    const rule = index < 20 ? "connection.context-wide" : "connection.context-wide-order";
    const fails = target === B ? index === 30 || (isTonight && index === 31) : isTonight && target === A && index < 15;
    const ended = fails
      ? { status: "fail", reason: `urCall${"X".repeat(index)} returned INVALID_VALUE` }
      : (target === "ur:opencl:0" && index >= 20) || (isTonight && target === "ur:cuda:0" && index === 40)
        ? { status: "skip", reason: "it has no events" }
        : { status: "pass" };
    return { case: caseId(index), target, rule, seconds: 0.01, ...ended };
  }
  return { schema: 1, targets, results: IDS.flatMap((id) => range(130).map((index) => result(id, index))) };
}
save("old.json", night(false));
save("new.json", night(true));
memcts(1, "report", "new.json", "--against", "old.json", "--out", "page");

const fragment = (page) => new URL(page.url()).hash;
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
const isInView = (locator) =>
  locator.evaluate((element) => {
    const { top, left, bottom, right } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });

/** All that the address decides. */
const appearance = (page) =>
  page.evaluate(() => {
    const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
    const text = (element) => element.textContent;
    return {
      controls: all("input, select", (control) => control.value),
      cases: all("#matrix tbody th", text),
      tab: all("#changes [aria-pressed=true], #changes tbody", text),
      cards: all(".card[open] > summary", text),
      dialog: all("dialog[open] .title", text),
      others: all("#coverage tbody, #capabilities .reason", text),
    };
  });

test("Back, Forward, reload and a copied address all give the same page", async (t) => {
  const page = await open(t, "page");
  const steps = [
    () => page.locator(".tile.regression").click(),
    () => page.getByLabel("Suite").selectOption("ipc_mem"),
    () => page.getByLabel("Case, rule or message").pressSequentially("::10"),
    () => page.locator("#matrix button.cell").first().click(),
    () => page.getByRole("button", { name: "Close" }).click(),
    () => page.locator("#changes .tabs button").last().click(),
    () => page.locator(".card .cause").nth(2).click(),
    () => page.locator(".card .cause").first().click(),
    () => page.getByLabel("Target of the coverage").selectOption(B),
    () => page.locator("#capabilities button.cell").click(),
    () => page.getByRole("button", { name: "Clear filters" }).click(),
  ];
  const seen = [await appearance(page)];
  for (const step of steps) {
    await step();
    seen.push(await appearance(page));
    assert.notDeepEqual(seen.at(-1), seen.at(-2), String(step));
    await page.reload();
    assert.deepEqual(await appearance(page), seen.at(-1), String(step));
  }
  assert.deepEqual(seen.at(-1).cases, seen[0].cases);
  assert.deepEqual(await appearance(await open(t, "page", fragment(page))), seen.at(-1));
  for (const expected of seen.toReversed().slice(1)) {
    await page.goBack();
    await eventually(() => appearance(page), expected);
  }
  for (const expected of seen.slice(1, 5)) {
    await page.goForward();
    await eventually(() => appearance(page), expected);
  }
});

test("a card has a link, which opens it even beyond the first few", async (t) => {
  const page = await open(t, "page");
  await page.locator("#attention .more").click();
  const last = page.locator("#attention .card").last();
  const linked = await open(t, "page", await last.getByRole("link", { name: "Link" }).getAttribute("href"));
  const title = linked.locator(".card[open] .cause");
  assert.deepEqual(await title.allTextContents(), [await last.locator(".cause").textContent()]);
  assert.ok(await isInView(title));
});

test("a stale link says what is missing, and the rest of it still holds", async (t) => {
  for (const [address, missing] of [
    [`#case=gone::case&target=${A}`, "the case gone::case"],
    [`#case=${caseId(1)}&target=ur:hip:0`, "a result on ur:hip:0"],
    ["#attention&open=old-cause", "the cause old-cause"],
    ["#benchmarks&bench=ur:hip:0", "benchmarks of ur:hip:0 and the section benchmarks"],
    ["#matrix&show=__proto__", "results of the kind __proto__"],
  ]) {
    const page = await open(t, "page", `${address}&suite=ipc_mem`);
    const notice = page.locator(".stale p");
    assert.ok((await notice.textContent()).includes(`This link names ${missing}, which`), address);
    assert.ok(await isInView(notice));
    assert.match(await page.locator("#matrix [role=status]").textContent(), /^65 of 130/);
    await page.getByRole("button", { name: "Dismiss" }).click();
    assert.equal(await notice.count(), 0);
  }
});

test("the unexpected results of a target include its new failures, and only its own", async (t) => {
  const page = await open(t, "page");
  for (const [id, listed] of [
    [A, 15],
    [B, 2],
  ]) {
    const row = page.locator("#targets tr", { has: page.getByText(id, { exact: true }) });
    await row.getByRole("link", { name: String(listed), exact: true }).click();
    assert.equal((await matrixCases(page)).length, listed);
    assert.equal(await page.locator("#matrix th.column").count(), 1);
  }
  await page.getByRole("button", { name: `Target: ${B}` }).click();
  assert.equal((await matrixCases(page)).length, 17);
  assert.equal(await page.locator(".tile.unexpected b").textContent(), "17");
});

test("coverage is shown by target, and a rule's link matches that rule alone", async (t) => {
  const page = await open(t, "page");
  await page.getByRole("link", { name: "connection.context-wide", exact: true }).click();
  assert.equal((await matrixCases(page)).length, 20);
  assert.doesNotMatch(await page.locator("#coverage tbody").innerText(), /not checked/);
  await page.getByLabel("Target of the coverage").selectOption({ label: "ur:opencl:0: 1 of 2 rules" });
  assert.match(
    await page.locator("#coverage tbody tr").first().innerText(),
    /context-wide-order\s+not checked it has no events/,
  );
});

test("a changed release stands at the top with its share of the new failures, and the words are explained", async (t) => {
  const page = await open(t, "page");
  const line = page.locator(".changed-target");
  assert.equal(await line.textContent(), `${A} changed: UR release 2026.1 → 2026.2. New failures there: 15 of 16.`);
  assert.ok(await isInView(line));
  assert.match(await page.locator("#changes .legend").textContent(), /A new failure is .* A regression is/);
  assert.match(await page.locator("#changes tbody").innerText(), /::140 regression\s+ur:cuda:0/);
});

test("the keyboard follows a tile and Show more, and crosses the matrix in one stop", async (t) => {
  const page = await open(t, "page");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return focused(page);
  };
  await page.locator(".tile.pass").focus();
  assert.equal(await press("Enter"), "Matrix");
  assert.equal(await press("Tab"), "Case, rule or message");
  await page.getByRole("button", { name: "Clear filters" }).focus();
  const cases = await matrixCases(page);
  const cell = (row, target) => new RegExp(`^${cases[row]}: \\w+ on ${target}$`);
  assert.match(await press("Tab"), cell(0, "ur:cuda:0"));
  assert.match(await press("ArrowRight", "ArrowDown", "ArrowDown"), cell(2, A));
  assert.match(await press("End", "PageDown", "PageDown", "PageDown", "PageUp"), cell(22, "ur:opencl:0"));
  assert.ok(await isInView(page.locator(":focus")));
  assert.equal(await press("Enter"), "Close");
  assert.match(await press("Escape"), cell(22, "ur:opencl:0"));
  assert.match(await press("Tab"), /^Show more/);
  assert.equal(await press("Enter"), `${(await matrixCases(page))[60]}: pass on ur:cuda:0`);
  assert.equal(await page.locator("#matrix table button:not([tabindex='-1'])").count(), 1);
  await page.reload();
  assert.equal((await matrixCases(page)).length, 120);

  await page.locator("#attention .more").focus();
  await press("Enter", "Enter");
  assert.equal(await page.locator(".card").nth(10).locator("summary:focus").count(), 1);
  assert.equal(await page.locator(".card[open]").count(), 2);
});

test("on a phone no text prints over another, and a case's name stands beside its results", async (t) => {
  const page = await open(t, "page", "#changes&kind=new-failure", PHONE);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
  const spilt = await page
    .locator(".list td, #matrix tbody th")
    .evaluateAll((cells) =>
      cells
        .filter((cell) => cell.scrollWidth > cell.clientWidth + 1 || cell.getBoundingClientRect().right > innerWidth)
        .map((cell) => cell.textContent),
    );
  assert.deepEqual(spilt, []);

  await page.locator("nav").getByText("Matrix").click();
  const row = page.locator("#matrix tbody tr").first();
  for (const part of await row.locator("th, button").all()) assert.ok(await isInView(part));
});
