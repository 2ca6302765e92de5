"""Decides the nftables ruleset from policies, pods and namespaces. No I/O and no clock.

A new connection must pass the chain `egress` and, unless it goes to the node, the chain `ingress`. In
each, a rule that allows it returns, and what is left of an isolated pod's traffic is dropped. Both run
after kube-proxy's DNAT, so a Service is judged as the pod behind it. What the node sends meets neither.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Address

from policy_objects import Block, NamedPort, Namespace, Pod, PodPeer, Policy, PortRange, Rule

IGNORED = ("test.ptyard.dev/network-policy", "ignored")

# One transaction. Flushing keeps the hooks in place, so no packet passes between two rulesets.
TABLE = """\
add table inet network_policy
flush table inet network_policy
table inet network_policy {{
  chain egress {{
    {egress}
  }}
  chain ingress {{
    {ingress}
  }}
  chain refuse {{
    # A resolver would wait many seconds for a dropped query.
    ip daddr {node} meta l4proto {{ tcp, udp }} th dport 53 reject
    drop
  }}
  chain forward {{
    type filter hook forward priority filter - 1
    ct state established,related accept
    # The cluster is IPv4, but link-local addresses would lead around every rule.
    meta nfproto ipv6 drop
    jump egress
    jump ingress
  }}
  chain input {{
    type filter hook input priority filter - 1
    iif lo accept
    ct state established,related accept
    meta nfproto ipv6 drop
    jump egress
  }}
}}
"""


@dataclass(frozen=True)
class Network:
    node: str
    pod_cidr: str


@dataclass(frozen=True)
class Direction:
    # The packet's fields that hold the policy's pod and its peer.
    subject: str
    peer: str


EGRESS = Direction(subject="ip saddr", peer="ip daddr")
INGRESS = Direction(subject="ip daddr", peer="ip saddr")


class Endpoints:
    """The pods that have an address, and the addresses that a selector or a block stands for."""

    def __init__(
        self, pods: Iterable[Pod], namespaces: Iterable[Namespace], addresses: Mapping[str, str]
    ) -> None:
        self.namespaces = {namespace.name: namespace for namespace in namespaces}
        self.pods: dict[str, Pod] = {}
        self._by_namespace: dict[str, dict[str, Pod]] = defaultdict(dict)
        # Many policies name the same peer.
        self._selected: dict[tuple[str, PodPeer], list[str]] = {}

        by_uid = {pod.uid: pod for pod in pods}
        for address, uid in addresses.items():
            pod = by_uid.get(uid)
            if pod is not None and pod.namespace in self.namespaces:
                self.pods[address] = pod
                self._by_namespace[pod.namespace][address] = pod

    def select(self, own_namespace: str, peer: PodPeer) -> list[str]:
        key = (own_namespace, peer)
        if key in self._selected:
            return self._selected[key]

        names = [own_namespace]
        if peer.namespaces is not None:
            names = [name for name, entry in self.namespaces.items() if peer.namespaces.matches(entry.labels)]

        selected = []
        for name in names:
            for address, pod in self._by_namespace[name].items():
                if peer.pods.matches(pod.labels):
                    selected.append(address)
        self._selected[key] = selected
        return selected

    def within(self, block: Block) -> list[str]:
        inside = []
        for address in self.pods:
            parsed = IPv4Address(address)
            if parsed in block.network and not any(parsed in network for network in block.exceptions):
                inside.append(address)
        return inside


def render(
    network: Network,
    policies: Iterable[Policy],
    pods: Iterable[Pod],
    namespaces: Iterable[Namespace],
    addresses: Mapping[str, str],
) -> str:
    """Returns input for `nft -f`. `addresses` gives the UID of the pod at each address."""
    endpoints = Endpoints(pods, namespaces, addresses)

    enforced = []
    for policy in sorted(policies, key=lambda policy: (policy.namespace, policy.name)):
        namespace = endpoints.namespaces.get(policy.namespace)
        if namespace is not None and IGNORED not in namespace.labels:
            enforced.append(policy)

    egress = chain(network, EGRESS, enforced, endpoints)
    ingress = chain(network, INGRESS, enforced, endpoints)
    return TABLE.format(node=network.node, egress="\n    ".join(egress), ingress="\n    ".join(ingress))


def chain(network: Network, direction: Direction, policies: list[Policy], endpoints: Endpoints) -> list[str]:
    # A pod that is not known yet may have a policy, so it waits for its rules.
    known = as_set([network.node, *endpoints.pods])
    lines = [f"{direction.subject} {network.pod_cidr} {direction.subject} != {known} goto refuse"]

    isolated: set[str] = set()
    for policy in policies:
        rules = policy.egress if direction is EGRESS else policy.ingress
        if rules is None:
            continue
        subjects = endpoints.select(policy.namespace, PodPeer(policy.pods, None))
        if not subjects:
            continue

        isolated.update(subjects)
        for rule in rules:
            for match in allowed(direction, policy.namespace, rule, subjects, endpoints):
                lines.append(f"{direction.subject} {as_set(subjects)} {match} return")

    if isolated:
        lines.append(f"{direction.subject} {as_set(isolated)} goto refuse")
    return lines


def allowed(
    direction: Direction, namespace: str, rule: Rule, subjects: list[str], endpoints: Endpoints
) -> list[str]:
    """Returns one match for each peer and port of a rule."""
    matches = []
    for peer in rule.peers:
        if isinstance(peer, Block):
            peer_match = block_match(direction.peer, peer)
        else:
            selected = endpoints.select(namespace, peer)
            if not selected:
                continue
            peer_match = f"{direction.peer} {as_set(selected)}"

        if not rule.ports:
            matches.append(peer_match)
        for port in rule.ports:
            if isinstance(port, PortRange):
                matches.append(f"{peer_match} {range_match(port)}")
                continue

            # A name means whatever number the receiving pod gives it.
            if direction is INGRESS:
                receivers = subjects
            elif isinstance(peer, Block):
                receivers = endpoints.within(peer)
            else:
                receivers = endpoints.select(namespace, peer)
            pairs = resolve(port, receivers, endpoints)
            if pairs:
                matches.append(f"{peer_match} ip daddr . {port.protocol} dport {as_set(pairs)}")
    return matches


def resolve(port: NamedPort, receivers: list[str], endpoints: Endpoints) -> list[str]:
    pairs = []
    for address in receivers:
        for name, number in endpoints.pods[address].ports:
            if name == port:
                pairs.append(f"{address} . {number}")
    return pairs


def block_match(field: str, block: Block) -> str:
    if not block.exceptions:
        return f"{field} {block.network}"
    return f"{field} {block.network} {field} != {as_set(map(str, block.exceptions))}"


def range_match(port: PortRange) -> str:
    if port.first == port.last:
        return f"{port.protocol} dport {port.first}"
    return f"{port.protocol} dport {port.first}-{port.last}"


def as_set(elements: Iterable[str]) -> str:
    """Sorts, so that the same cluster always gives the same text and nft need not run."""
    return "{ " + ", ".join(sorted(set(elements))) + " }"
