"""What the chart renders for given values, with ways to look things up in it."""

from manifests import NAMESPACE, Json, parse, template


class Release:
    def __init__(self, values: Json, namespace: str = NAMESPACE, deployment: str = "ptyard") -> None:
        self.objects = parse(template(values, namespace))
        self.pod: Json = self.get("Deployment", deployment)["spec"]["template"]
        [self.container] = self.pod["spec"]["containers"]

    def all(self, kind: str) -> list[Json]:
        return [item for item in self.objects if item["kind"] == kind]

    def get(self, kind: str, name: str = "ptyard") -> Json:
        [only] = [item for item in self.all(kind) if item["metadata"]["name"] == name]
        return only

    def flag(self, name: str) -> list[str]:
        prefix = f"--{name}="
        return [arg.removeprefix(prefix) for arg in self.container["args"] if arg.startswith(prefix)]

    def rules(self, namespace: str | None) -> list[Json]:
        """The operator's rules in a namespace, from the chart's own roles."""
        bindings = self.all("ClusterRoleBinding")
        bindings += [item for item in self.all("RoleBinding") if item["metadata"]["namespace"] == namespace]
        roles = [
            binding["roleRef"] for binding in bindings if binding["roleRef"]["name"].startswith("ptyard")
        ]
        return [rule for role in roles for rule in self.get(role["kind"], role["name"])["rules"]]


def verbs(rules: list[Json], resource: str) -> set[str]:
    return {verb for rule in rules if {resource, "*"} & set(rule["resources"]) for verb in rule["verbs"]}


def selects(selector: Json, item: Json) -> bool:
    return bool(selector.items() <= item["metadata"]["labels"].items())
