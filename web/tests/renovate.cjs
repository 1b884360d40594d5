// Usage: renovate.cjs RENOVATE SITE NPM_INDEX PYTHON_INDEX. Runs Renovate on a local repository, with a forge on loopback.
"use strict";
const assert = require("node:assert/strict");
const { execFile, execFileSync } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { json } = require("node:stream/consumers");
const { promisify } = require("node:util");

const [renovate, site, npmIndex, pythonIndex] = process.argv.slice(2);
const repository = path.resolve("repository");
const FILES = {
  "renovate.json": JSON.stringify({
    extends: [`${site}/renovate.json`],
    fetchChangeLogs: "off",
    packageRules: [
      { matchDatasources: ["npm"], registryUrls: [npmIndex] },
      { matchDatasources: ["pypi"], registryUrls: [pythonIndex] },
    ],
  }),
  ".mcp.json": `{"mcpServers": {
    "a": {"command": "driftless", "args": ["proxy", "a", "--", "npx", "-y", "@acme/notes@1.0.0", "clock@1.0.0"]},
    "b": {"args": ["--from", "clock==1.0.0", "clock"], "command": "uvx"}}}`,
  ".codex/config.toml": "[mcp_servers.a]\ncommand = 'npx'\nargs = ['other']\n[mcp_servers.b]\ncommand = 'uvx'\nargs = [\n  'clock@1.0.0',\n]\n",
  "opencode.json": '{"mcp": {"a": {"command": ["npx", "@acme/notes@1.0.0"]}}}',
};

const git = (...words) => execFileSync("git", ["-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.com", ...words]).toString();
const pulls = [];

/** As much of Gitea's API as Renovate asks for. */
async function answer(request) {
  const route = new URL(request.url, site).pathname.replace("/api/v1", "");
  const user = { id: 1, login: "bot", username: "bot", email: "bot@example.com", full_name: "bot" };
  const permissions = { admin: false, pull: true, push: true };
  const repo = { id: 1, owner: user, full_name: "team/agent", default_branch: "main", ssh_url: repository, permissions, has_pull_requests: true, allow_merge_commits: true, default_merge_style: "merge" };
  if (request.method === "POST" && route.endsWith("/pulls")) {
    const { head, base, ...asked } = await json(request);
    pulls.push({ ...asked, number: pulls.length + 1, state: "open", mergeable: true, user, base: { ref: base }, head: { label: head, sha: git("rev-parse", head).trim(), repo }, created_at: new Date(), updated_at: new Date() });
    return pulls.at(-1);
  }
  return { "/user": user, "/version": { version: "1.24.0" }, "/repos/team/agent": repo, "/repos/team/agent/pulls": pulls }[route] ?? [];
}

async function main() {
  fs.mkdirSync(path.join(repository, ".codex"), { recursive: true });
  Object.entries(FILES).forEach(([name, text]) => fs.writeFileSync(path.join(repository, name), text));
  git("init", "--initial-branch=main");
  git("add", ".");
  git("commit", "--message=Pin the servers");
  const forge = http.createServer(async (request, response) => response.setHeader("content-type", "application/json").end(JSON.stringify(await answer(request))));
  await new Promise((resolve) => forge.listen(0, "127.0.0.1", resolve).unref());
  const options = ["--platform=gitea", `--endpoint=http://127.0.0.1:${forge.address().port}`, "--token=t", "--git-url=ssh", `--base-dir=${path.resolve("renovate")}`];
  const env = { PATH: process.env.PATH, HOME: process.cwd(), LOG_LEVEL: "debug", RENOVATE_X_IGNORE_RE2: "true" };
  const { stdout } = await promisify(execFile)(process.execPath, [renovate, ...options, "team/agent"], { env, maxBuffer: 1 << 26 });

  assert.equal(pulls.length, 2, stdout);
  for (const [name, verdict, changed] of [["notes", "every call fails in 1 tool", ".mcp.json opencode.json"], ["clock", "safe", ".codex/config.toml .mcp.json"]]) {
    const pull = pulls.find(({ title }) => title.includes(name));
    const [, badge, page] = pull.body.match(/\[!\[What this upgrade does to its MCP tools\]\((.*?)\)\]\((.*?)\)/) ?? assert.fail(pull.body);
    assert.match(await (await fetch(badge)).text(), new RegExp(`MCP tools: ${verdict}`), badge);
    assert.match(await (await fetch(page)).text(), /1\.0\.0 → 1\.1\.0/);
    assert.equal(git("diff", "--name-only", "main", pull.head.label).trim().replace("\n", " "), changed);
    assert.match(git("show", `${pull.head.label}:.mcp.json`), /"clock@1\.0\.0"/);
  }
}

main();
