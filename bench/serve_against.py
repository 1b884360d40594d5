#!/usr/bin/env python3
"""Loads the score and search routes of two builds in turns, each with its own database of the same invented servers.

Usage: bench/serve_against.py BINARY EARLIER_BINARY [TARGETS]
"""

from __future__ import annotations

import os
import statistics
import sys
import tempfile
from pathlib import Path

from serve import ROUNDS, fill, load, routes, serving

CONNECTIONS = 16
SECONDS = 3


def measure(binaries: list[str], folder: Path, size: int) -> None:
    files = [folder / "now.db", folder / "earlier.db"]
    for binary, file in zip(binaries, files, strict=True):
        fill(binary, file, size)
    print("| Requests a second | Now | Earlier | Ratio |\n|---|---|---|---|")
    with serving(binaries[0], files[0]) as now, serving(binaries[1], files[1]) as earlier:
        for name, paths in routes(size).items():
            # The first release does not search tools.
            if not name.startswith(("score", "search")) or name.endswith("tools"):
                continue
            rounds = [[load(folder, url, paths, CONNECTIONS, SECONDS) for url in (now, earlier)] for _ in range(ROUNDS)]
            assert not any(one.failed for pair in rounds for one in pair), f"a request of {name} failed"
            own, other = (statistics.median(one.rate for one in side) for side in zip(*rounds, strict=True))
            print(f"| {name} | {own:,.0f} | {other:,.0f} | {own / other:.2f} |", flush=True)


def main() -> None:
    if not 3 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        size = int(sys.argv[3]) if len(sys.argv) > 3 else 50_000
        measure([os.path.abspath(binary) for binary in sys.argv[1:3]], Path(folder), size)


if __name__ == "__main__":
    main()
