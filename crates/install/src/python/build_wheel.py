"""Calls one hook of a PEP 517 build back end, from inside the unpacked source.

Usage: build_wheel.py requires|wheel OUTPUT BACKEND [BACKEND_PATH ...]
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from typing import Any


def load(name: str, paths: list[str]) -> Any:
    sys.path[:0] = [os.path.abspath(path) for path in paths]
    module, _, attributes = name.partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    return backend


def main(hook: str, output: str, name: str, *paths: str) -> None:
    backend = load(name, list(paths))
    if hook == "wheel":
        os.makedirs(output)
        backend.build_wheel(output)
        return
    requires: list[str] = getattr(backend, "get_requires_for_build_wheel", list)()
    with open(output, "w") as file:
        json.dump(list(requires), file)


main(*sys.argv[1:])
