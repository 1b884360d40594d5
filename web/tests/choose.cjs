// Usage: choose.cjs SITE. Finds, chooses and upgrades at a phone's width, with the keyboard alone, and checks both looks.
"use strict";
const assert = require("node:assert/strict");
const { checkAccessibility, inBrowser, shows } = require("./browser.cjs");

const MAX_TABS = 120;

/** Moves the focus with Tab, as a person would. */
async function reach(page, locator) {
  const element = await locator.first().elementHandle();
  for (let presses = 0; presses < MAX_TABS; presses += 1) {
    if (await element.evaluate((one) => one === one.ownerDocument.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`the keyboard does not reach ${locator}`);
}

async function press(page, locator, key) {
  await reach(page, locator);
  await page.keyboard.press(key);
}

async function type(page, locator, text) {
  await press(page, locator, "Control+A");
  await page.keyboard.insertText(text);
}

/** Presses Enter, and checks the page that it leads to. */
async function enter(page, address) {
  await page.keyboard.press("Enter");
  await page.waitForURL(address);
  await checkBothLooks(page);
}

async function checkBothLooks(page) {
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await checkAccessibility(page);
  }
}

async function browseTheList(page) {
  await page.goto("/");
  await shows(page, "#count", /^1–25 of 31 servers$/);
  await reach(page, page.getByRole("link", { name: "Next page" }));
  await enter(page, /cursor/);
  await shows(page, "#count", /^26–31 of 31/);
  assert.equal(await page.getByRole("link", { name: "Previous page" }).getAttribute("href"), "/?");

  await page.goto("/?q=clock");
  await press(page, page.getByLabel("Status"), "u");
  await reach(page, page.getByRole("button", { name: "Search" }));
  await enter(page, /status=unstable/);
  await shows(page, "#hidden", /Your filters hide 1 match/);
  await page.goBack();
  assert.equal(await page.getByLabel("Status").inputValue(), "");
}

async function choose(page) {
  await page.goto("/");
  await type(page, page.getByLabel("A server to look up"), '"notes": {\n  "command": "npx",\n  "args": ["-y", "notes@1.0.0"]\n}');
  await enter(page, "/npm/notes?from=1.0.0");
  await shows(page, ".facts", /Every call fails in 1 tool[^]*10 Jun 2027[^]*Too little history/);
  assert.equal(await page.locator("#year g.broke").count(), 1);
  const chart = await page.locator("#year svg").boundingBox();
  assert.ok(chart.y + chart.height < page.viewportSize().height, `the chart ends at ${chart.y + chart.height}`);

  await reach(page, page.getByRole("button", { name: "See side by side" }));
  await enter(page, /side-by-side/);
  await type(page, page.getByLabel("A server to add"), "clock");
  await enter(page, /clock/);
  assert.deepEqual(await page.locator(".contenders h2").allTextContents(), ["notes", "notes", "clock"]);
}

async function upgrade(page) {
  await page.goto("/pypi/notes/compare/1.0.0...2.0.1");
  await checkBothLooks(page);
  await shows(page, "#answer", /Every call fails in 20 tools/);
  await type(page, page.getByLabel("Filter the tools"), "old19");
  assert.equal(await page.locator(".ticks label:visible").count(), 1);
  await press(page, page.getByLabel("old19"), "Space");
  assert.equal(await page.locator("#answer h2").isVisible(), false);
  await type(page, page.getByLabel("Filter the tools"), "d");
  await press(page, page.getByText("and 8 more", { exact: true }), "Enter");
  assert.equal(await page.locator(".others code:visible").count(), 8);
  await press(page, page.getByText("harmless changes").locator(".."), "Enter");
  assert.deepEqual([await page.locator("del").innerText(), await page.locator("ins").innerText()], ["for", "to"]);
  await checkBothLooks(page);

  await press(page, page.getByLabel("I am on"), "ArrowUp");
  await page.getByLabel("added").waitFor();
  await shows(page, ".ticks", /^old19 not in this version/);
  await reach(page, page.getByRole("button", { name: "Compare" }));
  await enter(page, /tool=old19/);
  await shows(page, "#answer h2", /Could not tell for old19/);
  assert.equal(await page.locator("main .pill", { hasText: "Safe" }).count(), 0);
}

async function meetNoDeadEnd(page) {
  page.expectsRefusals = true;
  await page.goto("/");
  await type(page, page.getByLabel("A server to look up"), "npm:no/tes");
  await enter(page, "/scan");
  assert.equal(await page.getByLabel("A server to look up").inputValue(), "npm:no/tes");

  await page.goto("/compare?target=npm:notes&from=0.9.0");
  await reach(page, page.getByRole("link", { name: "Scan it now" }));
  await enter(page, "/npm/notes/compare/0.9.0...1.1.0");
  await page.context().setOffline(true);
  await page.getByText("The service does not answer").waitFor();
  await page.context().setOffline(false);
  await page.getByText("Waiting for a worker").waitFor();

  await page.goto("/api");
  await press(page, page.getByRole("link", { name: "Keeping a copy" }), "Enter");
  await page.waitForURL(/#copy/);
}

inBrowser(async (open) => {
  for (const task of [browseTheList, choose, upgrade, meetNoDeadEnd]) await task(await open({ viewport: { width: 390, height: 844 } }));
});
