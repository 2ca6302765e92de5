"""Tests of how policies, pods and namespaces become rules."""

import unittest

from pod_addresses import parse_result
from policy_objects import Json, parse_namespace, parse_pod, parse_policy, parse_selector
from ruleset import IGNORED, Network, render

NETWORK = Network(node="10.0.0.1", pod_cidr="10.0.0.0/16")
CLIENT = "10.0.0.2"
SERVER = "10.0.0.3"
FOREIGN = "10.0.0.4"
ADDRESSES = {CLIENT: "client", SERVER: "server", FOREIGN: "foreign"}


def pod(name: str, namespace: str, app: str, http_port: int) -> Json:
    container = {"ports": [{"name": "http", "containerPort": http_port}, {"containerPort": 1}]}
    metadata = {"uid": name, "namespace": namespace, "labels": {"app": app}}
    return {"metadata": metadata, "spec": {"containers": [container]}}


def app(name: str) -> Json:
    return {"matchLabels": {"app": name}}


def policy(types: list[str], **spec: object) -> Json:
    return {
        "metadata": {"namespace": "red", "name": "policy"},
        "spec": {"podSelector": app("client"), "policyTypes": types, **spec},
    }


class Cluster:
    def __init__(self, *policies: Json) -> None:
        self.policies = list(policies)
        self.addresses = dict(ADDRESSES)
        self.namespaces = {"red": {"team": "red"}, "blue": {"team": "blue"}}
        self.pods = [
            pod("client", "red", "client", 81),
            pod("server", "red", "server", 82),
            pod("foreign", "blue", "server", 83),
        ]

    def ruleset(self) -> str:
        namespaces = [
            parse_namespace({"metadata": {"name": name, "labels": labels}})
            for name, labels in self.namespaces.items()
        ]
        policies = map(parse_policy, self.policies)
        return render(NETWORK, policies, map(parse_pod, self.pods), namespaces, self.addresses)

    def chain(self, name: str) -> list[str]:
        body = self.ruleset().partition(f"chain {name} {{\n")[2].partition("\n  }")[0]
        return [line.strip() for line in body.splitlines()]

    def policy_rules(self, name: str) -> list[str]:
        """The rules after the one for unknown pods."""
        return self.chain(name)[1:]


class IsolationTest(unittest.TestCase):
    def test_without_policies_known_pods_are_open(self) -> None:
        self.assertEqual(Cluster().policy_rules("egress"), [])
        self.assertEqual(Cluster().policy_rules("ingress"), [])

    def test_a_policy_closes_only_its_own_directions(self) -> None:
        egress = Cluster(policy(["Egress"], ingress=[{}]))
        self.assertEqual(egress.policy_rules("egress"), [f"ip saddr {{ {CLIENT} }} goto refuse"])
        self.assertEqual(egress.policy_rules("ingress"), [])

        ingress = Cluster(policy(["Ingress"]))
        self.assertEqual(ingress.policy_rules("egress"), [])
        self.assertEqual(ingress.policy_rules("ingress"), [f"ip daddr {{ {CLIENT} }} goto refuse"])

    def test_an_empty_selector_takes_the_whole_namespace_and_no_other(self) -> None:
        cluster = Cluster(policy(["Egress"], podSelector={}))
        self.assertEqual(cluster.policy_rules("egress"), [f"ip saddr {{ {CLIENT}, {SERVER} }} goto refuse"])

    def test_policies_add_up(self) -> None:
        cluster = Cluster(policy(["Egress"]), policy(["Egress"], egress=[{}]))
        expected = [
            f"ip saddr {{ {CLIENT} }} ip daddr 0.0.0.0/0 return",
            f"ip saddr {{ {CLIENT} }} goto refuse",
        ]
        self.assertEqual(cluster.policy_rules("egress"), expected)

    def test_an_ignored_namespace_is_not_enforced(self) -> None:
        cluster = Cluster(policy(["Ingress", "Egress"]))
        cluster.namespaces["blue"].update([IGNORED])
        self.assertNotEqual(cluster.ruleset(), Cluster().ruleset())
        cluster.namespaces["red"].update([IGNORED])
        self.assertEqual(cluster.ruleset(), Cluster().ruleset())

    def test_rules_follow_a_pods_labels(self) -> None:
        cluster = Cluster(policy(["Egress"]))
        cluster.pods[0]["metadata"]["labels"] = {}
        self.assertEqual(cluster.policy_rules("egress"), [])

    def test_an_address_is_closed_until_its_pod_and_namespace_are_known(self) -> None:
        cluster = Cluster()
        cluster.addresses["10.0.0.5"] = "unseen"
        del cluster.namespaces["blue"]
        for name, field in [("egress", "ip saddr"), ("ingress", "ip daddr")]:
            expected = f"{field} 10.0.0.0/16 {field} != {{ 10.0.0.1, {CLIENT}, {SERVER} }} goto refuse"
            self.assertEqual(cluster.chain(name), [expected])

    def test_a_pod_without_an_address_gets_no_rules(self) -> None:
        cluster = Cluster(policy(["Egress"], egress=[{}]))
        del cluster.addresses[CLIENT]
        self.assertEqual(cluster.policy_rules("egress"), [])

    def test_the_order_of_objects_does_not_change_the_text(self) -> None:
        forward = Cluster(policy(["Egress"], podSelector={}))
        backward = Cluster(policy(["Egress"], podSelector={}))
        backward.addresses = dict(reversed(ADDRESSES.items()))
        self.assertEqual(forward.ruleset(), backward.ruleset())


class RuleTest(unittest.TestCase):
    def assert_egress(self, cases: list[tuple[Json, list[str]]]) -> None:
        for rule, matches in cases:
            with self.subTest(rule):
                expected = [f"ip saddr {{ {CLIENT} }} {match} return" for match in matches]
                expected.append(f"ip saddr {{ {CLIENT} }} goto refuse")
                self.assertEqual(Cluster(policy(["Egress"], egress=[rule])).policy_rules("egress"), expected)

    def test_selected_peers(self) -> None:
        blue = {"matchLabels": {"team": "blue"}}
        cases: list[tuple[list[Json], list[str]]] = [
            ([], ["0.0.0.0/0"]),
            ([{"podSelector": app("server")}], [f"{{ {SERVER} }}"]),
            ([{"podSelector": app("nobody")}], []),
            ([{"namespaceSelector": blue}], [f"{{ {FOREIGN} }}"]),
            ([{"namespaceSelector": {}, "podSelector": app("server")}], [f"{{ {SERVER}, {FOREIGN} }}"]),
            ([{"namespaceSelector": blue, "podSelector": app("client")}], []),
            (
                [{"namespaceSelector": blue}, {"podSelector": app("client")}],
                [f"{{ {FOREIGN} }}", f"{{ {CLIENT} }}"],
            ),
        ]
        self.assert_egress(
            [({"to": peers}, [f"ip daddr {to}" for to in expected]) for peers, expected in cases]
        )

    def test_blocks(self) -> None:
        overlapping = ["10.1.0.0/16", "10.1.2.0/24"]
        cases: list[tuple[Json, list[str]]] = [
            ({"cidr": "10.0.0.9/24"}, ["ip daddr 10.0.0.0/24"]),
            (
                {"cidr": "10.0.0.0/8", "except": overlapping},
                ["ip daddr 10.0.0.0/8 ip daddr != { 10.1.0.0/16 }"],
            ),
            ({"cidr": "::/0"}, []),
            ({"cidr": "010.0.0.0/8"}, []),
        ]
        self.assert_egress([({"to": [{"ipBlock": block}]}, expected) for block, expected in cases])

    def test_numeric_ports(self) -> None:
        cases: list[tuple[Json, str]] = [
            ({"port": 80}, "tcp dport 80"),
            ({"protocol": "SCTP", "port": 1, "endPort": 9}, "sctp dport 1-9"),
            ({"protocol": "UDP"}, "udp dport 0-65535"),
        ]
        self.assert_egress([({"ports": [port]}, [f"ip daddr 0.0.0.0/0 {match}"]) for port, match in cases])

    def test_a_named_port_in_egress_is_each_peers_own(self) -> None:
        http = [{"port": "http"}]
        servers = {"namespaceSelector": {}, "podSelector": app("server")}
        block = {"ipBlock": {"cidr": "10.0.0.2/31", "except": [f"{CLIENT}/32"]}}
        by_pod = (
            f"ip daddr {{ {SERVER}, {FOREIGN} }} ip daddr . tcp dport {{ {SERVER} . 82, {FOREIGN} . 83 }}"
        )
        by_block = (
            f"ip daddr 10.0.0.2/31 ip daddr != {{ {CLIENT}/32 }} ip daddr . tcp dport {{ {SERVER} . 82 }}"
        )
        self.assert_egress(
            [
                ({"to": [servers], "ports": http}, [by_pod]),
                ({"to": [block], "ports": http}, [by_block]),
                ({"ports": [{"port": "unknown"}]}, []),
                ({"ports": [{"port": "http", "protocol": "UDP"}]}, []),
            ]
        )

    def test_a_named_port_in_ingress_is_the_selected_pods_own(self) -> None:
        rule = {"from": [{"podSelector": app("server")}], "ports": [{"port": "http"}]}
        allowed = Cluster(policy(["Ingress"], ingress=[rule])).policy_rules("ingress")[0]
        port = f"ip daddr . tcp dport {{ {CLIENT} . 81 }}"
        self.assertEqual(allowed, f"ip daddr {{ {CLIENT} }} ip saddr {{ {SERVER} }} {port} return")


class ParseTest(unittest.TestCase):
    def test_expressions(self) -> None:
        cases = [
            ("In", ["a"], [True, False, False]),
            ("NotIn", ["a"], [False, True, True]),
            ("Exists", [], [True, True, False]),
            ("DoesNotExist", [], [False, False, True]),
        ]
        label_sets = [frozenset({("key", "a")}), frozenset({("key", "")}), frozenset({("other", "a")})]
        for operator, values, expected in cases:
            with self.subTest(operator):
                expression = {"key": "key", "operator": operator, "values": values}
                selector = parse_selector({"matchExpressions": [expression]})
                self.assertEqual([selector.matches(labels) for labels in label_sets], expected)

    def test_labels_and_expressions_must_both_match(self) -> None:
        selector = parse_selector({**app("a"), "matchExpressions": [{"key": "key", "operator": "Exists"}]})
        self.assertTrue(selector.matches(frozenset({("app", "a"), ("key", "")})))
        self.assertFalse(selector.matches(frozenset({("app", "a")})))
        self.assertFalse(selector.matches(frozenset({("key", "")})))

    def test_only_init_containers_that_keep_running_name_ports(self) -> None:
        item = pod("client", "red", "client", 81)
        item["spec"]["initContainers"] = [
            {"ports": [{"name": "once", "containerPort": 2}]},
            {"ports": [{"name": "sidecar", "containerPort": 3}], "restartPolicy": "Always"},
        ]
        self.assertEqual([port.name for port, _ in parse_pod(item).ports], ["http", "sidecar"])

    def test_a_cni_result_gives_the_pods_address(self) -> None:
        cached = {"cniArgs": [["K8S_POD_UID", "client"]], "result": {"ips": [{"address": f"{CLIENT}/16"}]}}
        self.assertEqual(parse_result(cached), {CLIENT: "client"})
