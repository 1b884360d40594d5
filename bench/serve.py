#!/usr/bin/env python3
"""Loads `serve` with wrk at two sizes of database, and again while a crawl is writing to the larger one.

The histories are invented, and `rescore` makes their scores. Both servers run at once and take turns, and all traffic
stays on loopback. Usage: bench/serve.py BINARY [TARGETS [SECONDS]]
"""

from __future__ import annotations

import contextlib
import datetime
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

ROUNDS = 3
DAY = 86_400_000
TOPICS = ["git", "files", "search", "weather", "mail", "calendar", "notes", "maps", "sql", "browser", "chat"]
SUBJECT_COLUMNS = "(id, target, profile, profile_text, kind) VALUES (?, ?, '', '', 'package')"
PATHS_SCRIPT = """
local requests, at = {}, 0
init = function(args) for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", path) end end
request = function() at = at % #requests + 1; return requests[at] end
done = function(all, latency)
  local errors = all.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("RESULT %d %d %d %d", all.requests, all.duration, latency:percentile(50), failed))
end
"""


class Load(NamedTuple):
    requests: int
    rate: float
    median_ms: float
    failed: int


def owner(number: int) -> str:
    return f"team{number * 2654435761 % 2**32:08x}"


def target(number: int) -> str:
    return f"{'npm' if number % 3 else 'pypi'}:{owner(number)}-{TOPICS[number % len(TOPICS)]}-mcp"


def tools(count: int) -> list[dict[str, Any]]:
    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    about = "Reads entry{0} from the workspace, and returns field{0} with its owner, labels and history"
    return [{"name": f"tool_{at}", "description": about.format(at), "inputSchema": schema} for at in range(count)]


def hash_of(binary: str, listed: list[dict[str, Any]]) -> str:
    """The words of a server's tools are indexed only if their list is stored under its real hash."""
    release = {"at": "2026-01-01T00:00:00Z", "version": "1", "captures": [listed] * 2}
    evidence = json.dumps({"target": "npm:a", "kind": "package", "observations": [release]})
    scored = subprocess.run([binary, "score", "-", "--format=json"], input=evidence, capture_output=True, text=True)
    return str(json.loads(scored.stdout)["releases"][0]["hash"])


def fill(binary: str, file: Path, size: int) -> None:
    """Each target has three releases, and one in seven removes a tool. None is ever due, so no index is asked."""
    database = ["--database", f"sqlite:{file}"]
    subprocess.run([binary, "status", *database], check=True, capture_output=True)
    now, today = int(time.time() * 1000), datetime.datetime.now(datetime.timezone.utc).date().isoformat()
    with contextlib.closing(sqlite3.connect(file)) as db, db:
        for count in (9, 10, 11):
            name = hash_of(binary, tools(count))
            result = {"captures": [name] * 2, "notes": [], "replays": [], "details": {}}
            db.execute("INSERT INTO contracts VALUES (?, ?)", (name, json.dumps(tools(count))))
            db.execute("INSERT INTO results VALUES (?, ?, ?)", (count, str(count), json.dumps(result)))
        for number in range(1, size + 1):
            db.execute(f"INSERT INTO subjects {SUBJECT_COLUMNS}", (number, target(number)))
            db.execute(
                "INSERT INTO scores (subject_id, as_of, is_current, status, body) VALUES (?, ?, 1, '', '')",
                (number, today),
            )
            db.execute("INSERT INTO schedule (id, job, host, priority) VALUES (?, 'poll', '', 1)", (number,))
            for minor, (age, count) in enumerate([(90, 10), (40, 10), (1 + number % 25, 11 if number % 7 else 9)]):
                row = (number, now - age * DAY, f"1.{minor}.0", now, count)
                db.execute("INSERT INTO observations VALUES (?, ?, ?, ?, ?, 0, NULL)", row)
        # The first release has no such column, and serves every subject.
        if db.execute("SELECT 1 FROM pragma_table_info('subjects') WHERE name = 'public_because'").fetchone():
            db.execute("UPDATE subjects SET public_because = 'listed'")
    subprocess.run([binary, "rescore", *database], check=True, capture_output=True)


def routes(size: int) -> dict[str, list[str]]:
    numbers = random.Random(6).choices(range(1, size + 1), k=5000)
    search = "/api/v1/search?q="
    return {
        "healthz": ["/healthz"],
        "score": [f"/api/v1/score?target={target(number)}" for number in numbers],
        "search, one server's name": [search + target(number).partition(":")[2] for number in numbers],
        "search, a common word": [search + word for word in [*TOPICS, "mcp"]],
        "search, a word of every server's tools": [search + "workspace", search + "labels"],
        "search, two common words, sorted": [f"{search}{topic}+mcp&sort=lowest" for topic in TOPICS],
        "list, from any cursor": [f"/api/v1/scores?limit=25&cursor={target(one).encode().hex()}" for one in numbers],
        "list page, filtered and sorted": ["/?status=unstable&sort=highest", "/?source=pypi&sort=name", "/"],
        "list page, where the first matches come late": ["/?status=stable&sort=lowest", "/?source=oci"],
    }


@contextlib.contextmanager
def serving(binary: str, file: Path) -> Iterator[str]:
    command = [binary, "serve", "--workers", "0", "--listen", "127.0.0.1:0", "--database", f"sqlite:{file}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def load(folder: Path, url: str, paths: list[str], connections: int, seconds: int) -> Load:
    (folder / "paths").write_text("\n".join(paths))
    (folder / "paths.lua").write_text(PATHS_SCRIPT)
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=10", "-s", "paths.lua", url, "--", "paths"]
    output = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    requests, microseconds, median, failed = map(int, re.findall(r"\d+", output.partition("RESULT")[2]))
    return Load(requests, requests / microseconds * 1e6, median / 1000, failed)


class World(BaseHTTPRequestHandler):
    """A registry, and the endpoints that it lists."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    listings = 0

    def do_GET(self) -> None:
        start = int(urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query).get("cursor", ["0"])[0])
        end = min(start + 100, self.listings)
        rows = []
        for number in range(start, end):
            remote = {"type": "streamable-http", "url": f"http://{self.headers['Host']}/e/{number}"}
            rows.append({"server": {"name": f"io.example/s{number}", "version": "1", "remotes": [remote]}})
        self.answer(200, {"servers": rows, "metadata": {"nextCursor": str(end) if end < self.listings else None}})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        greeting = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"version": "1"}}
        results: dict[str, Any] = {"initialize": greeting, "tools/list": {"tools": tools(10)}}
        result = results.get(request["method"])
        self.answer(200 if result else 202, result and {"jsonrpc": "2.0", "id": request["id"], "result": result})

    def answer(self, status: int, body: Any) -> None:
        text = json.dumps(body).encode() if body else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def during_a_crawl(binary: str, file: Path, url: str, size: int, seconds: int) -> list[Load]:
    World.listings = size // 10
    world = ThreadingHTTPServer(("127.0.0.1", 0), World)
    threading.Thread(target=world.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{world.server_port}"
    command = [binary, "crawl", "--once", "--registry", address, "--allow-net", "127.0.0.0/8"]
    settings = {"DRIFTLESS_DATABASE_URL": f"sqlite:{file}", "DRIFTLESS_CACHE_DIR": str(file.parent / "cache")}
    settings |= {"npm_config_registry": address, "UV_DEFAULT_INDEX": address, "NO_PROXY": "127.0.0.1"}
    paths = [path for paths in routes(size).values() for path in paths[:50]]
    loads = []
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL) as crawl:
        while crawl.poll() is None:
            loads.append(load(file.parent, url, paths, 16, seconds))
    world.shutdown()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{url}/api/v1/changes?cursor={size}") as page:
        assert crawl.returncode == 0 and json.load(page)["changes"], "the crawl wrote nothing"
    return loads


def measure(binary: str, folder: Path, size: int, seconds: int) -> bool:
    sizes = [size // 10, size]
    files = [folder / f"{one}.db" for one in sizes]
    for file, one in zip(files, sizes, strict=True):
        fill(binary, file, one)
    with serving(binary, files[0]) as small, serving(binary, files[1]) as large:
        few, many = map(routes, sizes)
        every: list[Load] = []

        def in_turns(sides: list[tuple[str, list[str]]], connections: int) -> list[Load]:
            rounds = [[load(folder, *side, connections, seconds) for side in sides] for _ in range(ROUNDS)]
            every.extend(one for pair in rounds for one in pair)
            return [sorted(loads, key=lambda one: one.rate)[ROUNDS // 2] for loads in zip(*rounds, strict=True)]

        health, score = in_turns([(large, many["healthz"]), (large, many["score"])], 32)
        share = score.rate / health.rate
        print(f"With {size:,} targets: score {score.rate:,.0f}/s, healthz {health.rate:,.0f}/s, ratio {share:.2f}\n")
        print(f"| Median latency | {sizes[0]:,} targets | {size:,} targets | Ratio |\n|---|---|---|---|")
        ratios = []
        for name in list(many)[1:]:
            before, after = (one.median_ms for one in in_turns([(small, few[name]), (large, many[name])], 1))
            ratios.append(after / before)
            print(f"| {name} | {before:.2f} ms | {after:.2f} ms | {ratios[-1]:.2f} |", flush=True)
        busy = during_a_crawl(binary, files[1], large, size, seconds)
    print(
        f"\nWhile a crawl scored {size // 10:,} endpoints: {sum(one.requests for one in busy):,} requests, "
        f"{sum(one.failed for one in busy)} failed, median {statistics.median(one.median_ms for one in busy):.1f} ms"
    )
    print(f"Failed at other times: {sum(one.failed for one in every)}")
    return share >= 1 / 3 and max(ratios) <= 2 and not any(one.failed for one in every + busy)


def main() -> None:
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    size, seconds = [*map(int, sys.argv[2:]), *[50_000, 3][len(sys.argv) - 2 :]]
    with tempfile.TemporaryDirectory() as folder:
        is_met = measure(os.path.abspath(sys.argv[1]), Path(folder), size, seconds)
    print("Every target is met." if is_met else "A target is missed.")


if __name__ == "__main__":
    main()
