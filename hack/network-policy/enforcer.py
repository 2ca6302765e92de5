"""A stand-in that enforces NetworkPolicy in hack/cluster, for the tests. It is not a real CNI plugin.

It serves one IPv4 node, trusts source addresses, and judges a connection only when it opens. While it is
down its last rules stay, and new pods reach nothing. hack/node/boot runs it.

Usage: enforcer.py STATE_FOLDER API_PORT NODE_IP POD_CIDR
"""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

from api_watch import ApiServer
from pod_addresses import follow_addresses
from policy_objects import parse_namespace, parse_pod, parse_policy
from ruleset import Network, render

T = TypeVar("T")

CNI_RESULTS = Path("/var/lib/cni/results")
POLICIES = "/apis/networking.k8s.io/v1/networkpolicies"
# Lets a burst of changes share one run of nft. It is shorter than a container takes to start.
PAUSE_SECONDS = 0.05


class Latest(Generic[T]):
    """The newest value of an endless source, which a thread of its own reads."""

    def __init__(self, source: Iterator[T], changed: threading.Event) -> None:
        self._arrived = threading.Event()
        self._value: T
        threading.Thread(target=self._read, args=(source, changed), daemon=True).start()

    def get(self) -> T:
        """Waits for the first value: rules from a partial view would open what a policy closes."""
        self._arrived.wait()
        return self._value

    def _read(self, source: Iterator[T], changed: threading.Event) -> None:
        try:
            for value in source:
                self._value = value
                self._arrived.set()
                changed.set()
        except Exception:
            # Better to be started again than to go on with a view that no longer changes.
            logging.exception("a watch failed")
            os._exit(1)


def inside_cluster(state: str) -> bool:
    """Whether process 1 is the cluster's own, and this process is in its network namespace."""
    arguments = Path("/proc/1/cmdline").read_bytes().split(b"\0")
    if os.fsencode(f"--state={state}") not in arguments:
        return False
    return Path("/proc/1/ns/net").samefile("/proc/self/ns/net")


def enforce(api: ApiServer, network: Network) -> NoReturn:
    changed = threading.Event()
    policies = Latest(api.follow(POLICIES, parse_policy), changed)
    pods = Latest(api.follow("/api/v1/pods", parse_pod), changed)
    namespaces = Latest(api.follow("/api/v1/namespaces", parse_namespace), changed)
    addresses = Latest(follow_addresses(CNI_RESULTS), changed)

    applied = ""
    while True:
        changed.wait()
        changed.clear()
        ruleset = render(network, policies.get(), pods.get(), namespaces.get(), addresses.get())
        if ruleset != applied:
            subprocess.run(["nft", "-f", "-"], input=ruleset, text=True, check=True)
            applied = ruleset
        time.sleep(PAUSE_SECONDS)


def main(arguments: list[str]) -> NoReturn:
    if len(arguments) != 4:
        sys.exit(__doc__)
    state = arguments[0]
    if not inside_cluster(state):
        sys.exit("this would filter a network other than the cluster's; run hack/cluster up instead")

    logging.basicConfig(format="%(asctime)s %(message)s")
    api = ApiServer(int(arguments[1]), Path(state, "pki"))
    network = Network(node=arguments[2], pod_cidr=arguments[3])
    enforce(api, network)


if __name__ == "__main__":
    main(sys.argv[1:])
