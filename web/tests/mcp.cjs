// Usage: mcp.cjs URL COMMAND [ARGUMENT…]. The official SDK calls every tool, over HTTP and over stdio.
"use strict";
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const [url, command, ...args] = process.argv.slice(2);
const target = "npm:notes";

/** @param {object} transport */
async function callEveryTool(transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  const called = new Set();
  const call = (name, given) => called.add(name) && client.callTool({ name, arguments: given });
  const data = async (name, given) => (await call(name, given)).structuredContent;

  const score = await data("get_score", { target });
  assert.deepEqual([score.status, score.freshness.stale], ["unstable", false]);
  assert.equal((await data("search_servers", { query: "clock" })).scores[0].target, "pypi:clock");
  assert.deepEqual((await data("find_alternatives", { target })).alternatives, []);
  assert.deepEqual((await data("compare_servers", { targets: [target, "pypi:clock"] })).servers[1].tools, ["now"]);
  assert.equal((await data("compare_versions", { target, from: "1.0.0" })).findings[0].witness.tool, "find");
  assert.equal((await data("advise_upgrade", { target, from: "1.0.0", tools: ["find"] })).newest_safe, "1.0.1");
  assert.match((await call("get_fix_prompt", { target })).content[0].text, /^# Make this MCP server/);
  assert.equal((await call("get_score", { target: "npm:unknown" })).isError, true);
  assert.deepEqual(new Set((await client.listTools()).tools.map((tool) => tool.name)), called);
  await client.close();
}

callEveryTool(new StreamableHTTPClientTransport(new URL(url))).then(() =>
  callEveryTool(new StdioClientTransport({ command, args })),
);
