// Headless Chromium. A console error, a request to another host or a dialog fails the script.
"use strict";
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { chromium } = require("playwright-core");

const site = process.argv[2];
const faults = [];

/** @returns {string} */
function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const places = process.env.PATH.split(path.delimiter).flatMap((folder) => names.map((name) => path.join(folder, name)));
  return process.env.CHROMIUM ?? places.find(fs.existsSync) ?? assert.fail("install chromium, or name it in CHROMIUM");
}

/** @param {(open: (options?: object) => Promise<import("playwright-core").Page>) => Promise<void>} visit */
async function inBrowser(visit) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server"],
  });
  async function open(options = {}) {
    const page = await browser.newPage({ baseURL: site, permissions: ["clipboard-read", "clipboard-write"], ...options });
    page.setDefaultTimeout(120_000);
    const isFault = (message) => message.type() === "error" && !(page.expectsRefusals && message.text().startsWith("Failed to load"));
    page.on("console", (message) => isFault(message) && faults.push(`${page.url()}: ${message.text()}`));
    page.on("pageerror", (error) => faults.push(`${page.url()}: ${error}`));
    page.on("dialog", (dialog) => faults.push(`a dialog opened on ${page.url()}`) && dialog.dismiss());
    page.on("request", (request) => request.url().startsWith(site) || faults.push(`a request to ${request.url()}`));
    return page;
  }
  try {
    await visit(open);
  } finally {
    await browser.close();
  }
  assert.deepEqual(faults, []);
}

/** @param {import("playwright-core").Page} page */
async function checkAccessibility(page) {
  await page.evaluate(require("axe-core").source);
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  for (const { id, impact, nodes } of violations.filter((one) => ["serious", "critical"].includes(one.impact))) {
    faults.push(`${page.url()}: ${impact} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  }
  if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) {
    const isTooWide = "(one) => !one.closest('.scroll') && one.getBoundingClientRect().right > innerWidth";
    const innermost = await page.evaluate(`[...document.querySelectorAll("main *")].findLast(${isTooWide})?.outerHTML`);
    faults.push(`${page.url()} scrolls sideways at ${innermost}`);
  }
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} selector
 * @param {RegExp} pattern
 */
async function shows(page, selector, pattern) {
  assert.match((await page.locator(selector).allTextContents()).join("\n"), pattern);
}

module.exports = { checkAccessibility, inBrowser, shows };
