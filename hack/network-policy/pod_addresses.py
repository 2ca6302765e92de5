"""Follows which pod has which address, in the results that containerd keeps of its CNI calls.

A result is written before the pod's first container starts, and removed with the pod's network. A pod's
status gives the address only after its containers have started.
"""

import ctypes
import json
import os
from collections.abc import Iterator
from pathlib import Path

from policy_objects import Json

IN_CLOSE_WRITE = 0x8
IN_MOVED_TO = 0x80
IN_DELETE = 0x200


def follow_addresses(folder: Path) -> Iterator[dict[str, str]]:
    """Yields the UID of the pod at each address, at the start and after every change, for ever."""
    folder.mkdir(parents=True, exist_ok=True)
    events = watch_folder(folder)
    results: dict[str, dict[str, str]] = {}
    while True:
        names = [path.name for path in folder.glob("*-eth0")]
        results = {name: results.get(name) or read_result(folder / name) for name in names}

        addresses: dict[str, str] = {}
        for result in results.values():
            addresses.update(result)
        yield addresses

        os.read(events, 65536)


def read_result(path: Path) -> dict[str, str]:
    try:
        return parse_result(json.loads(path.read_bytes()))
    except (FileNotFoundError, json.JSONDecodeError):
        # It is being removed or written, and an event for that follows.
        return {}


def parse_result(cached: Json) -> dict[str, str]:
    uid = dict(cached["cniArgs"])["K8S_POD_UID"]
    return {entry["address"].partition("/")[0]: uid for entry in cached["result"]["ips"]}


def watch_folder(folder: Path) -> int:
    """Returns a descriptor that becomes readable when a file in the folder is written or removed."""
    libc = ctypes.CDLL(None, use_errno=True)
    events: int = libc.inotify_init1(os.O_CLOEXEC)
    mask = IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE
    if events < 0 or libc.inotify_add_watch(events, bytes(folder), mask) < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code), str(folder))
    return events
