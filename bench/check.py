#!/usr/bin/env python3
"""Times `check` of 20 servers beside `check` of the slowest of them alone.

Ten are processes and ten are endpoints on loopback. Each waits from 0.2 to 2 seconds before it answers its greeting.
Usage: bench/check.py BINARY [ROUNDS]
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

DELAYS = [step / 5 for step in range(1, 11)]
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [{"name": f"tool_{number}", "inputSchema": SCHEMA} for number in range(10)]
SERVER = Path(__file__).resolve().parent.parent / "sandbox/fixtures/server.js"


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if request["method"] == "initialize":
            time.sleep(float(self.path[1:]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), "result": {"tools": TOOLS}}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def configure(folder: Path, port: int) -> None:
    servers: dict[str, Any] = {}
    for delay in DELAYS:
        fixture = folder / f"{delay}.json"
        fixture.write_text(json.dumps({"tools": TOOLS, "startMs": 1000 * delay}))
        servers[f"process-{delay}"] = {"command": "node", "args": [str(SERVER)], "env": {"FIXTURE": str(fixture)}}
        servers[f"endpoint-{delay}"] = {"type": "http", "url": f"http://127.0.0.1:{port}/{delay}"}
    (folder / "servers.json").write_text(json.dumps({"mcpServers": servers}))


def seconds(binary: str, folder: str, *arguments: str) -> float:
    environment = {"PATH": os.environ["PATH"], "HOME": folder}
    start = time.perf_counter()
    command = [binary, *arguments, "--config", "servers.json"]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    binary, rounds = os.path.abspath(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 5
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as endpoints, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=endpoints.serve_forever, daemon=True).start()
        configure(Path(folder), endpoints.server_port)
        seconds(binary, folder, "lock")
        slowest = f"process-{max(DELAYS)}"
        pairs = [(seconds(binary, folder, "check"), seconds(binary, folder, "check", slowest)) for _ in range(rounds)]
        endpoints.shutdown()
    together, alone = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"20 servers {together:.2f} s, the slowest alone {alone:.2f} s, ratio {together / alone:.2f}")


if __name__ == "__main__":
    main()
