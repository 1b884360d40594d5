// Usage: scan.cjs SITE PACKAGE ENDPOINT. Scans one with JavaScript and the other without.
"use strict";
const { checkAccessibility, inBrowser, shows } = require("./browser.cjs");

/**
 * @param {import("playwright-core").Page} page
 * @param {string} target
 */
async function scan(page, target) {
  await page.goto("/");
  await page.getByLabel("A server to look up").fill(target);
  await page.getByRole("button", { name: "Look up" }).click();
  await page.getByRole("heading", { name: "Scanning" }).waitFor();
  await page.waitForURL(/\/server\?|\/npm\//);
}

inBrowser(async (open) => {
  const [scripted, plain] = [await open(), await open({ javaScriptEnabled: false })];
  await scan(scripted, process.argv[3]);
  await shows(scripted, "#verdict", /No tool broke/);
  await scan(plain, process.argv[4]);
  await shows(plain, "#verdict", /Day 1 of 30/);
  await scripted.goto(plain.url());
  await checkAccessibility(scripted);

  await scripted.getByRole("link", { name: "For maintainers" }).click();
  await scripted.getByRole("button", { name: "Scan again" }).click();
  await scripted.getByRole("link", { name: "See the last score" }).waitFor();
  await scripted.waitForURL(/\/server\?|\/npm\//);
});
