// The stacks of a crash, on the page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fitsSchema, load, memcts, open } from "./support.mjs";

test("a crash shows the functions of its stack", async (t) => {
  const planted = ["--fault", "usm-get-trusts-outputs", "get_with_no_place_for_the_data"];
  memcts(1, "run", "--quiet", "--target", "reference:soft:0", ...planted, "--out", "crash");
  const report = load("crash");
  assert.ok(fitsSchema(report), JSON.stringify(fitsSchema.errors));
  const crash = report.results.find((result) => result.status === "crash");

  const page = await open(t, "crash", `#${new URLSearchParams({ case: crash.case, target: crash.target })}`);
  const shown = await page.locator("dialog[open]").innerText();
  assert.match(shown, /the worker, at SIGSEGV/);
  assert.match(shown, /memcts_faults::/);
});
