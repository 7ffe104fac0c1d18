// Thirty made-up nights through `memcts report`, and the page of the last.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, fitsSchema, load, matrixCases, memcts, open, range, save } from "./support.mjs";

const GPU = "ur:level-zero-v2:0";
/** It fails on 9 nights of 30. It is a known flake from its fourth flip, on night 7. */
const FLAKE = "ppfppfppppffppfpppfppfpppfpppf";
const [BREAK, SLOWDOWN] = [17, 22];
const HOSTILE = "<img src=x onerror=alert(1)>";

function report(night) {
  const result = (id, fails) => ({
    case: id,
    target: GPU,
    rule: "r",
    seconds: 0,
    ...(fails ? { status: "fail", reason: `${id} went wrong` } : { status: "pass" }),
  });
  function point(bytes) {
    const median = (bytes * 1e4 * (1 + 0.02 * Math.sin(night * bytes))) / (night >= SLOWDOWN ? 1.3 : 1);
    return { bytes, median, low: median * 0.98, high: median * 1.02, samples: 21 };
  }
  const series = [{ name: "registered", status: "pass", points: [4096, 65536, 2 ** 20].map(point) }];
  return {
    schema: 1,
    runs: [
      { machine: "lab", started: Date.UTC(2027, 0, night, 1) / 1000, labels: { [`commit${HOSTILE}`]: `c${night}` } },
    ],
    targets: [{ id: GPU, simulated: false, machine: "lab" }],
    benchmarks: [{ id: "copy", target: GPU, title: "A copy", unit: "bytes-per-second", series }],
    results: [
      result("a::breaks", night >= BREAK),
      result("a::flakes", FLAKE[night - 1] === "f"),
      result("a::mended", night >= 10 && night < 14),
      result("a::never_worked", true),
      result("a::works", false),
    ],
  };
}

for (const night of range(30).map((index) => index + 1)) {
  save("tonight.json", report(night));
  const against = night > 1 ? ["--against", "page", "--fail-on", "regression,slowdown"] : [];
  memcts([1, 3, 6, 10, BREAK, SLOWDOWN].includes(night) ? 1 : 0, "report", "tonight.json", "--out", "page", ...against);
}

test("the page has each unstable case's record, its flake rate, and the night and build of its break", async (t) => {
  assert.ok(fitsSchema(load("page")), JSON.stringify(fitsSchema.errors));
  const page = await open(t, "page");
  assert.equal(await page.locator("h1.pass").textContent(), "No regression, no slowdown");
  assert.equal(await page.locator(".since .badge").textContent(), "Flakes that flipped: 1");
  const row = (id) => page.locator("#nights tr", { hasText: id });
  const record = (id) =>
    row(id)
      .locator(".record i")
      .evaluateAll((all) => all.map((it) => (it.className === "pass" ? "p" : "f")).join(""));
  assert.equal(await record("a::flakes"), FLAKE);
  assert.match(await row("a::flakes").innerText(), /Flake rate 30%: it failed on 9 of 30 nights/);
  assert.equal(await record("a::breaks"), "p".repeat(16) + "f".repeat(14));
  assert.ok(
    (await row("a::breaks").innerText()).includes(
      `Failing since 2027-01-17 01:00 UTC, with commit${HOSTILE} c16 → c17`,
    ),
  );
  assert.match(await row("a::mended").innerText(), /Failed on 4 of 30 nights, last on 2027-01-13/);
  assert.equal(await page.locator("#nights .list .record").count(), 3);
  assert.match(await page.locator(".card > summary").last().innerText(), /known flake.*flakes went wrong/s);

  await page.getByLabel("Result", { exact: true }).selectOption("known flake");
  assert.deepEqual(await matrixCases(page), ["a::flakes"]);
  const old = await open(t, "page", `#case=a::never_worked&target=${GPU}`);
  assert.match(await old.locator("dialog").innerText(), /Failed on all 30 nights on record, from 2027-01-01/);
});

test("a slowdown is dated, and marked in the plot of its trend", async (t) => {
  const page = await open(t, "page", "", PHONE);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
  assert.match(
    await page.locator("#nights").innerText(),
    /[23]\d% slower at .* since 2027-01-22 01:00 UTC, with .* c21 → c22/,
  );
  await page.getByRole("link", { name: "copy, registered" }).click();
  assert.equal(await page.locator("figure:focus").getAttribute("data-plot"), "copy");
  await page.getByLabel("Size of the trends").selectOption("Trends at 64 KiB");
  await page.reload();
  assert.match(await page.locator(".trend").innerText(), /registered at 64 KiB/);
  const dots = await page
    .locator(".trend circle")
    .evaluateAll((all) => all.map((dot) => [dot.cy.baseVal.value, dot.classList.length]));
  assert.equal(dots.length, 30);
  assert.equal(dots.findIndex(([, isMarked]) => isMarked) + 1, SLOWDOWN);
  const depths = dots.map(([depth]) => depth);
  assert.ok(Math.max(...depths.slice(0, SLOWDOWN - 1)) < Math.min(...depths.slice(SLOWDOWN - 1)));
});
