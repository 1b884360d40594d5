// Usage: browse.cjs SITE. Searches, reads, compares and copies, and checks every page in both looks.
"use strict";
const assert = require("node:assert/strict");
const { checkAccessibility, inBrowser, shows } = require("./browser.cjs");

const PAGES = ["/", "/?q=nothing", "/registry", "/method", "/rules", "/api", "/server?target=npm:mute", "/registry/io.example/weather"].concat(
  ["/server", "/compare", "/report"].map((page) => `${page}?target=npm:notes`),
);

/** @param {import("playwright-core").Page} page */
async function searchAndCompare(page) {
  await page.goto("/");
  assert.equal(await page.locator(".rows > li").count(), 4);
  await page.getByRole("searchbox").fill("not");
  await page.getByLabel("Status").selectOption("unstable");
  await page.getByRole("searchbox").press("Enter");
  await page.waitForURL(/q=not/);
  assert.deepEqual(await page.locator(".rows .name").allTextContents(), ["notes"]);

  await page.getByRole("link", { name: "notes" }).press("Enter");
  await page.waitForURL("/npm/notes");
  await shows(page, "#verdict", /^1 tool broke in the last 30 days\. Every old call of 1 tool fails\.$/);
  await shows(page, "#breaks .after mark", /"scope"/);
  await shows(page, "#breaks .call pre", /^find \{"text":/);
  const cells = page.getByRole("row", { name: /^find/ }).getByRole("img");
  assert.deepEqual(await cells.evaluateAll((all) => all.map((cell) => cell.ariaLabel)), ["present", "present", "broke"]);

  await page.getByRole("link", { name: "Compare", exact: true }).click();
  await page.waitForURL(/compare/);
  await shows(page, "#advice h2", /Stay on 1\.0\.1/);
  await page.getByLabel("I am on").selectOption("1.0.0");
  await page.getByLabel("ping").check();
  await page.getByRole("button", { name: "Compare" }).click();
  await page.waitForURL(/tool=ping/);
  await shows(page, "#advice h2", /You can move to 1\.1\.0/);
}

/** @param {import("playwright-core").Page} page */
async function copyPrompt(page) {
  await page.goto("/report?target=npm:notes");
  await page.getByRole("button", { name: "Copy the fix-it prompt" }).click();
  await page.getByRole("status").getByText("Copied").waitFor({ state: "attached" });
  const [copied, served] = await page.evaluate(
    "Promise.all([navigator.clipboard.readText(), fetch('/api/v1/fix?target=npm:notes').then((reply) => reply.text())])",
  );
  assert.equal(copied, served);
}

inBrowser(async (open) => {
  await searchAndCompare(await open({ javaScriptEnabled: false }));
  await copyPrompt(await open());
  for (const look of [{ colorScheme: "light" }, { colorScheme: "dark", viewport: { width: 360, height: 740 } }]) {
    const page = await open(look);
    for (const address of PAGES) {
      await page.goto(address);
      await checkAccessibility(page);
    }
  }
});
