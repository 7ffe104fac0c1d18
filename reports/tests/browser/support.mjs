// What the browser tests share. ci/checks/reports.sh runs them.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import Ajv from "ajv/dist/2020.js";
import { chromium } from "playwright-core";

export const SAMPLE = readFileSync(new URL("../schema-1/report.json", import.meta.url), "utf8");
const SCHEMA = JSON.parse(readFileSync(new URL("../../../docs/report.schema.json", import.meta.url), "utf8"));
const PATIENCE = 120_000;
const DESKTOP = { width: 1280, height: 720 };
export const PHONE = { width: 390, height: 800 };

const scratch = mkdtempSync(join(tmpdir(), "memcts-page-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, timeout: PATIENCE });
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

export function memcts(exitCode, ...words) {
  const { status, stdout, stderr } = spawnSync(resolve(process.env.MEMCTS_BIN), words, {
    cwd: scratch,
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  assert.equal(status, exitCode, stdout.slice(-2000) + stderr);
}

export const save = (file, report) => writeFileSync(join(scratch, file), JSON.stringify(report));
export const load = (folder) => JSON.parse(readFileSync(join(scratch, folder, "report.json"), "utf8"));
export const fitsSchema = new Ajv({ validateFormats: false }).compile(SCHEMA);
export const range = (length) => [...Array(length).keys()];

/** Waits until `read` gives `expected`, for what the browser does in its own time, such as going back. */
export async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE / 4;
  while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline)
    await new Promise((go) => setTimeout(go, 20));
  assert.deepEqual(await read(), expected);
}

/** Opens the page in `folder`. The test fails if the page throws, alerts or asks for another file. */
export async function open(t, folder, fragment = "", viewport = DESKTOP) {
  const page = await browser.newPage({ viewport });
  page.setDefaultTimeout(PATIENCE);
  const address = pathToFileURL(join(scratch, folder, "report.html")).href;
  const mishaps = [];
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (message) => message.type() === "error" && mishaps.push(message.text()));
  page.on("dialog", (dialog) => (mishaps.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => request.url().startsWith(address) || mishaps.push(request.url()));
  t.after(() => page.close().then(() => assert.deepEqual(mishaps, [])));
  await page.goto(address + fragment);
  return page;
}

/** The page of `report`, compared with the report `old`. */
export function render(t, name, report, old) {
  save(`${name}.json`, report);
  save(`${name}-old.json`, old);
  memcts(1, "report", `${name}.json`, "--against", `${name}-old.json`, "--out", name);
  return open(t, name);
}

export const allPassing = (report) => ({
  ...report,
  results: report.results.map(({ reason, expected, ...rest }) => ({ ...rest, status: "pass" })),
});
export const matrixCases = (page) => page.locator("#matrix tbody th").allTextContents();
