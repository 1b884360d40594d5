#!/usr/bin/env python3
"""Times a tool call made directly, through `proxy`, and through the peer `mcpindex-gate`, all in turn in one run.

The server is a local process that answers at once. It lists 20 tools.
Usage: bench/proxy.py BINARY PEER [CALLS], where PEER is the path of `mcpindex-proxy`
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

PROPERTIES = {"text": {"type": "string"}, "limit": {"type": "integer"}, "sort": {"enum": ["date", "title"]}}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["text"]}
TOOLS = [{"name": f"find_{number}", "description": "Finds notes.", "inputSchema": SCHEMA} for number in range(20)]
CALL = {"name": "find_7", "arguments": {"text": "milk", "limit": 10, "sort": "date"}}
IDENTITY = {"name": "bench", "version": "1"}
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": IDENTITY},
    "tools/list": {"tools": TOOLS},
    "tools/call": {"content": [{"type": "text", "text": "note " * 200}]},
}
CALLS_IN_A_TURN = 100


def serve() -> None:
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": RESULTS.get(request["method"], {})}
            print(json.dumps(reply), flush=True)


class Client:
    def __init__(self, command: list[str], folder: str) -> None:
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "MCPINDEX_RECEIPT_INGEST_ENABLED": "0"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        self.last_id = 0
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": IDENTITY})
        self.send({"method": "notifications/initialized"})
        self.ask("tools/list", {})

    def send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, params: Any) -> Any:
        assert self.process.stdout
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        return json.loads(self.process.stdout.readline())["result"]

    def microseconds_of_a_call(self) -> float:
        start = time.perf_counter()
        result = self.ask("tools/call", CALL)
        took = time.perf_counter() - start
        assert not result.get("isError"), result
        return took * 1e6

    def megabytes(self, measure: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{measure}:")[1].split()[0]) * 1024 / 1e6


def main() -> None:
    binary, peer = map(os.path.abspath, sys.argv[1:3])
    calls = int(sys.argv[3]) if len(sys.argv) > 3 else 5000
    server = [sys.executable, os.path.abspath(__file__), "serve"]
    with tempfile.TemporaryDirectory() as folder:
        entry = {"command": server[0], "args": server[1:]}
        Path(folder, "servers.json").write_text(json.dumps({"mcpServers": {"notes": entry}}))
        subprocess.run([binary, "lock", "--config", "servers.json"], cwd=folder, check=True, capture_output=True)
        proxy = [binary, "proxy", "notes", "--config", "servers.json"]
        upstream = [f"--upstream-command={server[0]}", *(f"--upstream-arg={word}" for word in server[1:])]
        commands = {
            "direct": server,
            "peer": [peer, "--mcpindex-stdio", "--server-id=notes", *upstream],
            "proxy": proxy,
            "proxy --enforce": [*proxy, "--enforce"],
            "proxy --enforce --record": [*proxy, "--enforce", "--record"],
        }
        clients = {name: Client(command, folder) for name, command in commands.items()}
        times: dict[str, list[float]] = {name: [] for name in clients}
        for _ in range(calls // CALLS_IN_A_TURN):
            for name, client in clients.items():
                times[name] += [client.microseconds_of_a_call() for _ in range(CALLS_IN_A_TURN)]
        medians = {name: statistics.median(taken) for name, taken in times.items()}
        for name, client in clients.items():
            added = medians[name] - medians["direct"]
            share = added / (medians["peer"] - medians["direct"])
            memory = f"{client.megabytes('VmHWM'):.1f} MB at the peak, {client.megabytes('RssAnon'):.1f} private"
            print(f"{name:25} {medians[name]:6.0f} µs, {added:6.0f} added, {share:.3f} of the peer's, {memory}")
            client.process.communicate()


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["serve"] else main()
