"""What the stand-in needs to know of pods, namespaces and NetworkPolicies, parsed from the API's JSON.

Everything else is left out, so that most updates to a pod compare equal and cause no work.
"""

from dataclasses import dataclass
from ipaddress import IPv4Network, collapse_addresses
from typing import Any

Json = dict[str, Any]
Labels = frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Expression:
    key: str
    operator: str
    values: frozenset[str]

    def matches(self, labels: Labels) -> bool:
        value = dict(labels).get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case _:
                return False


@dataclass(frozen=True)
class Selector:
    labels: Labels
    expressions: tuple[Expression, ...]

    def matches(self, labels: Labels) -> bool:
        return self.labels <= labels and all(expression.matches(labels) for expression in self.expressions)


@dataclass(frozen=True)
class PodPeer:
    pods: Selector
    # None means the policy's own namespace.
    namespaces: Selector | None


@dataclass(frozen=True)
class Block:
    network: IPv4Network
    exceptions: tuple[IPv4Network, ...]


@dataclass(frozen=True)
class PortRange:
    protocol: str
    first: int
    last: int


@dataclass(frozen=True)
class NamedPort:
    protocol: str
    name: str


@dataclass(frozen=True)
class Rule:
    peers: tuple[PodPeer | Block, ...]
    # Empty means every port of every protocol.
    ports: tuple[PortRange | NamedPort, ...]


@dataclass(frozen=True)
class Policy:
    namespace: str
    name: str
    pods: Selector
    # None leaves that direction open, while no rules close it.
    ingress: tuple[Rule, ...] | None
    egress: tuple[Rule, ...] | None


@dataclass(frozen=True)
class Pod:
    uid: str
    namespace: str
    labels: Labels
    ports: tuple[tuple[NamedPort, int], ...]


@dataclass(frozen=True)
class Namespace:
    name: str
    labels: Labels


ANYWHERE = Block(IPv4Network("0.0.0.0/0"), ())


def parse_namespace(item: Json) -> Namespace:
    metadata = item["metadata"]
    return Namespace(metadata["name"], frozenset(metadata.get("labels", {}).items()))


def parse_pod(item: Json) -> Pod:
    metadata = item["metadata"]
    spec = item["spec"]
    sidecars = [entry for entry in spec.get("initContainers", []) if entry.get("restartPolicy") == "Always"]

    ports = []
    for container in spec["containers"] + sidecars:
        for port in container.get("ports", []):
            if "name" in port:
                ports.append((NamedPort(parse_protocol(port), port["name"]), port["containerPort"]))

    labels = frozenset(metadata.get("labels", {}).items())
    return Pod(metadata["uid"], metadata["namespace"], labels, tuple(ports))


def parse_policy(item: Json) -> Policy:
    metadata = item["metadata"]
    spec = item["spec"]

    # The API server fills in policyTypes.
    ingress = None
    if "Ingress" in spec["policyTypes"]:
        ingress = tuple(parse_rule(rule, "from") for rule in spec.get("ingress", []))
    egress = None
    if "Egress" in spec["policyTypes"]:
        egress = tuple(parse_rule(rule, "to") for rule in spec.get("egress", []))

    pods = parse_selector(spec.get("podSelector", {}))
    return Policy(metadata["namespace"], metadata["name"], pods, ingress, egress)


def parse_rule(rule: Json, peers_key: str) -> Rule:
    ports = tuple(parse_port(port) for port in rule.get("ports", []))
    if not rule.get(peers_key):
        return Rule((ANYWHERE,), ports)

    peers = [parse_peer(peer) for peer in rule[peers_key]]
    return Rule(tuple(peer for peer in peers if peer is not None), ports)


def parse_peer(peer: Json) -> PodPeer | Block | None:
    if "ipBlock" in peer:
        return parse_block(peer["ipBlock"])

    namespaces = None
    if "namespaceSelector" in peer:
        namespaces = parse_selector(peer["namespaceSelector"])
    return PodPeer(parse_selector(peer.get("podSelector", {})), namespaces)


def parse_block(block: Json) -> Block | None:
    """Returns None for a block that allows nothing here: IPv6, or ambiguous through leading zeros."""
    try:
        network = IPv4Network(block["cidr"], strict=False)
        exceptions = [IPv4Network(cidr, strict=False) for cidr in block.get("except", [])]
    except ValueError:
        return None
    # nft refuses a set whose ranges overlap.
    return Block(network, tuple(collapse_addresses(exceptions)))


def parse_port(port: Json) -> PortRange | NamedPort:
    protocol = parse_protocol(port)
    if "port" not in port:
        return PortRange(protocol, 0, 65535)

    value: int | str = port["port"]
    if isinstance(value, str):
        return NamedPort(protocol, value)
    last: int = port.get("endPort", value)
    return PortRange(protocol, value, last)


def parse_protocol(port: Json) -> str:
    protocol: str = port.get("protocol", "TCP")
    return protocol.lower()


def parse_selector(selector: Json) -> Selector:
    expressions = tuple(
        Expression(entry["key"], entry["operator"], frozenset(entry.get("values", [])))
        for entry in selector.get("matchExpressions", [])
    )
    return Selector(frozenset(selector.get("matchLabels", {}).items()), expressions)
