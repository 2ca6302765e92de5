"""Runs the health checks in examples/gitops, which must agree on every case."""

import json
import unittest

import celpy  # type: ignore[import-not-found, unused-ignore]
from manifests import ROOT, Json, example, parse, run

HEALTHY, PROGRESSING, DEGRADED = "Healthy", "Progressing", "Degraded"
KINDS = ("Workspace", "WorkspaceTemplate", "Shell", "AgentSession", "AccessBroker")
COMMAND: Json = {"command": ["make"]}
PROMPT: Json = {"prompt": "Fix it"}


def resource(kind: str, spec: Json, phase: str | None, *true: str, ready: str = "False") -> Json:
    """Ready is always there, and the other conditions only while they are true."""
    states = {"Ready": ready} | dict.fromkeys(true, "True")
    conditions = [{"type": name, "status": state, "message": f"why {name}"} for name, state in states.items()]
    status = {"observedGeneration": 2, "conditions": conditions} | ({"phase": phase} if phase else {})
    return {"kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": status}


def cases() -> list[tuple[str, Json]]:
    found = []
    for kind in KINDS:
        phase = {"WorkspaceTemplate": None, "AccessBroker": None, "AgentSession": "Idle"}.get(kind, "Running")
        ready, stalled = resource(kind, {}, phase, "Ready"), resource(kind, {}, phase, "Stalled")
        found += [
            (HEALTHY, ready),
            (DEGRADED, stalled),
            (PROGRESSING, resource(kind, {}, phase, "Reconciling")),
            (PROGRESSING, resource(kind, {}, phase, ready="Unknown")),
            (PROGRESSING, ready | {"status": {"observedGeneration": -1}}),
            (PROGRESSING, ready | {"status": {"observedGeneration": 2}}),
            (PROGRESSING, ready | {"metadata": {"generation": 3}}),
            (PROGRESSING, stalled | {"metadata": {"generation": 3}}),
        ]
    for phase in ("Sleeping", "Suspended", "Expired"):
        found.append((HEALTHY, resource("Workspace", {}, phase, "Ready")))
    for kind, phase in (("AccessBroker", None), ("Workspace", "Running")):
        spent = resource(kind, {}, phase, "Ready")
        spent["status"]["conditions"].append({"type": "WithinBudget", "status": "False", "message": "spent"})
        found.append((HEALTHY, spent))
    return [
        *found,
        (PROGRESSING, resource("Shell", COMMAND, "Running", "Ready")),
        (PROGRESSING, resource("Shell", COMMAND | {"restartPolicy": "Never"}, "Running", "Ready")),
        (HEALTHY, resource("Shell", COMMAND | {"restartPolicy": "Always"}, "Running", "Ready")),
        (HEALTHY, resource("Shell", COMMAND | {"restartPolicy": "OnFailure"}, "Exited", "Ready")),
        (HEALTHY, resource("Shell", {"restartPolicy": "Never"}, "Running", "Ready")),
        (HEALTHY, resource("Shell", COMMAND, "Exited", "Ready", "Complete")),
        (HEALTHY, resource("Shell", COMMAND, "Stopped", "Ready")),
        (HEALTHY, resource("Shell", COMMAND, "Suspended", "Ready")),
        (DEGRADED, resource("Shell", COMMAND, "Exited", "Stalled", "Failed")),
        (PROGRESSING, resource("AgentSession", PROMPT, "Working", "Ready")),
        (PROGRESSING, resource("AgentSession", PROMPT, "AwaitingPermission", "Ready")),
        (HEALTHY, resource("AgentSession", {}, "Working", "Ready")),
        (HEALTHY, resource("AgentSession", PROMPT, "Idle", "Ready", "Complete")),
        (HEALTHY, resource("AgentSession", PROMPT, "Pending", "Reconciling", "Complete")),
        (HEALTHY, resource("AgentSession", PROMPT, "Suspended", "Ready")),
        (DEGRADED, resource("AgentSession", PROMPT, "Idle", "Ready", "Failed")),
        *task_cases(),
    ]


def task_cases() -> list[tuple[str, Json]]:
    succeeded = resource("AgentTask", PROMPT, "Succeeded", "Ready", "Complete")
    failed = resource("AgentTask", PROMPT, "Failed", "Stalled", "Failed")
    under_way = ("Queued", "Running", "AwaitingPermission", "Verifying")
    return [
        *[(PROGRESSING, resource("AgentTask", PROMPT, phase, "Reconciling")) for phase in under_way],
        (PROGRESSING, succeeded | {"status": {"observedGeneration": -1}}),
        (PROGRESSING, failed | {"metadata": {"generation": 3}}),
        (HEALTHY, succeeded),
        (DEGRADED, failed),
        (DEGRADED, resource("AgentTask", PROMPT, "Queued", "Stalled")),
        (DEGRADED, resource("AgentTask", PROMPT | {"cancel": True}, "Cancelled", "Stalled", "Failed")),
    ]


def lua(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{lua(key)}] = {lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(lua, value)) + "}"
    return json.dumps(value)


class Cases(unittest.TestCase):
    def test_cover_every_kind(self) -> None:
        crds = [crd for path in (ROOT / "crds").glob("*.yaml") for crd in parse(path.read_text())]
        covered = {item["kind"] for _, item in cases()}
        self.assertCountEqual(covered, [crd["spec"]["names"]["kind"] for crd in crds])


class ArgoCD(unittest.TestCase):
    def setUp(self) -> None:
        self.scripts = example("gitops/argocd-cm.yaml")["data"]

    def health(self, item: Json) -> list[str]:
        script = self.scripts[f"resource.customizations.health.ptyard.dev_{item['kind']}"]
        # Argo CD withholds the standard libraries.
        program = f"""
            local check = assert(loadstring([==[{script}]==]))
            local health = setfenv(check, {{obj = {lua(item)}, ipairs = ipairs}})()
            print(health.status)
            print(health.message)
        """
        return run("lua5.1", "-e", program).splitlines()

    def test_status(self) -> None:
        for expected, item in cases():
            with self.subTest(item):
                self.assertEqual(self.health(item)[0], expected)

    def test_message_names_the_cause(self) -> None:
        self.assertEqual(self.health(resource("Workspace", {}, "Pending", "Reconciling"))[1], "why Ready")
        self.assertEqual(self.health(resource("Workspace", {}, "Failed", "Stalled"))[1], "why Stalled")
        self.assertEqual(self.health(resource("AgentSession", PROMPT, "Idle", "Failed"))[1], "why Failed")


class Flux(unittest.TestCase):
    def setUp(self) -> None:
        self.checks = {
            check["kind"]: check for check in example("gitops/flux.yaml")["spec"]["healthCheckExprs"]
        }

    def health(self, item: Json) -> str:
        """Follows the order in which Flux decides."""
        if item["status"]["observedGeneration"] != item["metadata"]["generation"]:
            return PROGRESSING
        check = self.checks[item["kind"]]
        variables = {name: celpy.json_to_cel(value) for name, value in item.items()}
        environment = celpy.Environment()
        for field, verdict in (("inProgress", PROGRESSING), ("failed", DEGRADED), ("current", HEALTHY)):
            if field in check and environment.program(environment.compile(check[field])).evaluate(variables):
                return verdict
        return PROGRESSING

    def test_status(self) -> None:
        for expected, item in cases():
            with self.subTest(item):
                self.assertEqual(self.health(item), expected)
