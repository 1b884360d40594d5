#!/usr/bin/env python3
"""Times a first crawl of a registry that lists real packages, until each has its score, for two builds in turn.

Both start from an empty cache and database, with their default options.
Usage: bench/first_pass.py BINARY EARLIER_BINARY
"""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

PACKAGES = [
    ("npm", "@modelcontextprotocol/server-filesystem"),
    ("pypi", "mcp-server-git"),
    ("npm", "@modelcontextprotocol/server-memory"),
    ("npm", "@notionhq/notion-mcp-server"),
    ("pypi", "arxiv-mcp-server"),
    ("npm", "@playwright/mcp"),
    ("npm", "@upstash/context7-mcp"),
    ("pypi", "mcp-server-time"),
]
NOW = "2026-11-01T12:00:00Z"


def listing(number: int, kind: str, name: str) -> dict[str, Any]:
    package = {"registryType": kind, "identifier": name, "transport": {"type": "stdio"}}
    dates = {"publishedAt": "2026-01-01T00:00:00Z", "updatedAt": "2026-01-01T00:00:00Z"}
    return {
        "server": {"name": f"io.example/server-{number}", "version": "1.0.0", "packages": [package]},
        "_meta": {"io.modelcontextprotocol.registry/official": {"status": "active", "isLatest": True, **dates}},
    }


class Registry(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        listings = [listing(number, *package) for number, package in enumerate(PACKAGES)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"servers": listings, "metadata": {}}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def count(database: str, table: str) -> int:
    """0 until the crawl has made the table."""
    try:
        with contextlib.closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
            return int(connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0])
    except sqlite3.OperationalError:
        return 0


def first_pass(binary: str, registry: str) -> tuple[float, int]:
    """Returns the seconds that it took, and how many releases were captured by then."""
    with tempfile.TemporaryDirectory() as folder:
        database = f"{folder}/bench.db"
        command = [binary, "crawl", "--once", "--registry", registry, "--now", NOW, "--database", f"sqlite:{database}"]
        environment = {**os.environ, "DRIFTLESS_CACHE_DIR": folder, "XDG_DATA_HOME": folder}
        began = time.monotonic()
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as crawl:
            while count(database, "scores") < len(PACKAGES) and crawl.poll() is None:
                time.sleep(0.2)
            seconds, releases = time.monotonic() - began, count(database, "observations")
            crawl.terminate()
        assert count(database, "scores") == len(PACKAGES), f"{binary} left a package without a score"
    return seconds, releases


def main(binary: str, earlier_binary: str) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    registry = f"http://127.0.0.1:{server.server_port}"
    now, earlier = first_pass(binary, registry), first_pass(earlier_binary, registry)
    for name, (seconds, releases) in [("Now", now), ("Earlier", earlier)]:
        print(f"{name}: {seconds:.0f} s for {len(PACKAGES)} packages, with {releases} releases captured")
    print(f"Ratio: {now[0] / earlier[0]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
