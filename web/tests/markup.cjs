// Usage: markup.cjs SITE PACKAGE ENDPOINT. The package has markup in every field, and the endpoint in its address.
"use strict";
const assert = require("node:assert/strict");
const { checkAccessibility, inBrowser, shows } = require("./browser.cjs");

const [marked, endpoint] = process.argv.slice(3).map((target) => `?target=${encodeURIComponent(target)}`);
const HIDDEN = /(?!\n)[\p{Cc}\p{Cf}]/u;

inBrowser(async (open) => {
  const page = await open({ viewport: { width: 360, height: 740 } });
  const pages = ["/server", "/compare", "/report"].flatMap((path) => [path + endpoint, path + marked]);
  for (const address of [...pages, "/", `/?q=${encodeURIComponent('"><b id=planted>')}`]) {
    const response = await page.goto(address);
    assert.match(response.headers()["content-security-policy"], /^default-src 'none'; style-src 'self'; script-src 'self';/);
    assert.doesNotMatch(await response.text(), HIDDEN, address);
    assert.equal(await page.locator("#planted, body script").count(), 0, address);
  }
  await page.goto(`/report${endpoint}`);
  assert.doesNotMatch(await page.locator("#gate").textContent(), /\$/);

  await page.goto(`/server${marked}`);
  for (const field of ["gone", "kept", "varies", "old answer", "stderr", "dependency", "reason"]) {
    await shows(page, "main", new RegExp(`${field}"'><script>alert\\(1\\)`));
  }
  await checkAccessibility(page);

  for (const address of ["feed.atom", `feed.atom${marked}`, `feed.atom${endpoint}`, `badge.svg${marked}`]) {
    const text = await page.evaluate((path) => fetch(`/api/v1/${path}`).then((reply) => reply.text()), address);
    const names = await page.evaluate((xml) => {
      const parsed = new DOMParser().parseFromString(xml, "application/xml");
      return [...parsed.querySelectorAll("*")].map((element) => element.localName);
    }, text);
    assert.doesNotMatch(text, HIDDEN, address);
    assert.ok(names.includes("entry") || names.includes("text"), address);
    assert.deepEqual(names.filter((name) => ["parsererror", "script", "b"].includes(name)), [], address);
  }
});
