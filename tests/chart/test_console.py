"""Checks what the chart renders for the hosted console."""

import shutil
import tempfile
import unittest
from pathlib import Path

from manifests import CHART, CommandError, Json, template
from release import Release, selects, verbs

HOST = "console.example.com"
NAME = "ptyard-console"
OIDC = {"issuer": "https://login.example.com/team", "clientId": "ptyard"}
PARENTS = [{"name": "public", "namespace": "edge"}]
ROUTE = {"enabled": True, "parentRefs": PARENTS}


def console(**settings: object) -> Json:
    return {"console": {"enabled": True, "host": HOST, "oidc": OIDC, **settings}}


def mounted_file(release: Release, path: str) -> tuple[str, str]:
    """The name of the Secret or ConfigMap that a file in the container comes from, and its key there."""
    folder, _, name = path.rpartition("/")
    [mount] = [mount for mount in release.container["volumeMounts"] if mount["mountPath"] == folder]
    [volume] = [volume for volume in release.pod["spec"]["volumes"] if volume["name"] == mount["name"]]
    source = volume.get("secret") or volume["configMap"]
    [key] = [item["key"] for item in source["items"] if item["path"] == name]
    return source.get("secretName") or source["name"], key


class Pod(unittest.TestCase):
    def test_is_off_by_default(self) -> None:
        self.assertNotIn(NAME, template({}))
        self.assertEqual(template(console(enabled=False, ingress={"enabled": True})), template({}))

    def test_is_one_replica_of_the_operators_image(self) -> None:
        release = Release({**console(), "replicas": 3}, deployment=NAME)
        self.assertEqual(release.get("Deployment", NAME)["spec"]["replicas"], 1)
        self.assertEqual(release.container["image"], Release({}).container["image"])
        self.assertEqual(release.container["args"][0], "console")
        self.assertEqual(release.flag("url"), [f"https://{HOST}"])
        self.assertEqual(release.flag("oidc-issuer"), [OIDC["issuer"]])
        self.assertEqual(release.flag("oidc-client-id"), [OIDC["clientId"]])
        self.assertEqual(release.flag("oidc-scope"), ["email", "profile", "offline_access"])
        self.assertEqual([volume["name"] for volume in release.pod["spec"]["volumes"]], ["api-server-ca"])

    def test_gets_each_file_that_its_flags_name(self) -> None:
        oidc = {**OIDC, "clientSecret": {"name": "client", "key": "value"}, "caConfigMap": "authority"}
        release = Release(console(oidc=oidc, certificateSecret="own"), deployment=NAME)
        for flag, suffix, expected in (
            ("api-server-ca", "", ("kube-root-ca.crt", "ca.crt")),
            ("oidc-client-secret-file", "", ("client", "value")),
            ("oidc-ca", "", ("authority", "ca.crt")),
            ("tls-folder", "/tls.crt", ("own", "tls.crt")),
            ("tls-folder", "/tls.key", ("own", "tls.key")),
        ):
            [path] = release.flag(flag)
            self.assertEqual(mounted_file(release, path + suffix), expected, flag)

    def test_scopes_and_parameters(self) -> None:
        oidc = {**OIDC, "scopes": ["groups"], "authParams": {"prompt": "login consent", "hd": "a: #b"}}
        release = Release(console(oidc=oidc), deployment=NAME)
        self.assertEqual(release.flag("oidc-scope"), ["groups"])
        self.assertEqual(release.flag("oidc-auth-param"), ["hd=a: #b", "prompt=login consent"])

    def test_namespaces_default_to_the_watched_ones(self) -> None:
        for listed, expected in (([], ["red", "blue"]), (["blue", "123"], ["blue", "123"])):
            values = {**console(namespaces=listed), "watchNamespaces": ["red", "blue"]}
            self.assertEqual(Release(values, deployment=NAME).flag("namespace"), expected)

    def test_the_url_is_an_origin_as_browsers_write_it(self) -> None:
        for host, expected in ((f"{HOST}:443", HOST), (f"{HOST}:8443", f"{HOST}:8443")):
            release = Release(console(host=host), deployment=NAME)
            self.assertEqual(release.flag("url"), [f"https://{expected}"])

    def test_is_as_restricted_as_the_operators(self) -> None:
        for assigned in (True, False):
            values = {**console(), "platformAssignsUid": assigned}
            ours = Release(values, deployment=NAME)
            operator = Release(values)
            self.assertEqual(ours.pod["spec"]["securityContext"], operator.pod["spec"]["securityContext"])
            self.assertEqual(ours.container["securityContext"], operator.container["securityContext"])

    def test_is_selected_only_by_its_own_objects(self) -> None:
        values = {
            **console(networkPolicy={"from": [{"podSelector": {}}]}),
            "previews": {"domain": "preview.example.net"},
            "networkPolicy": {"enabled": True, "namespaces": ["red"]},
            "podLabels": {"app.kubernetes.io/name": "ptyard"},
        }
        release = Release(values, deployment=NAME)
        selecting = []
        for item in release.objects:
            selector = item.get("spec", {}).get("selector")
            if selector and selects(selector.get("matchLabels", selector), release.pod):
                selecting.append((item["kind"], item["metadata"]["name"]))
        self.assertCountEqual(selecting, [("Service", NAME), ("Deployment", NAME)])

        to_sidecars = release.get("NetworkPolicy", "ptyard-workspaces")["spec"]["ingress"][0]
        [operator] = to_sidecars["from"]
        self.assertFalse(selects(operator["podSelector"]["matchLabels"], release.pod))

    def test_values_reused_from_a_release_without_it_give_the_defaults(self) -> None:
        # --reuse-values puts the earlier release's values.yaml in place of this one.
        with tempfile.TemporaryDirectory() as folder:
            chart = shutil.copytree(CHART, Path(folder, "ptyard"))
            defaults = chart / "values.yaml"
            defaults.write_text(defaults.read_text().replace("\nconsole:\n", "\nglobal:\n"))

            oidc = {**OIDC, "clientSecret": {"name": "client"}}
            routed = console(oidc=oidc, certificateSecret="own", ingress={"enabled": True}, httpRoute=ROUTE)
            for values in ({}, console(), routed):
                self.assertEqual(template(values, chart=chart), template(values))


class Rights(unittest.TestCase):
    def test_its_service_account_has_no_token(self) -> None:
        release = Release(console(), deployment=NAME)
        self.assertEqual(release.pod["spec"]["serviceAccountName"], NAME)
        self.assertIs(release.pod["spec"]["automountServiceAccountToken"], False)

    def test_it_adds_no_role_and_leaves_the_operator_as_it_is(self) -> None:
        others = [item for item in Release(console()).objects if item["metadata"]["name"] != NAME]
        self.assertEqual(others, Release({}).objects)

        kinds = [item["kind"] for item in Release(console()).objects if item["metadata"]["name"] == NAME]
        self.assertCountEqual(kinds, ["ServiceAccount", "Service", "Deployment"])

    def test_no_role_may_impersonate(self) -> None:
        for watched in ([], ["red"]):
            release = Release({**console(), "watchNamespaces": watched})
            for role in release.all("ClusterRole") + release.all("Role"):
                granted = {verb for rule in role["rules"] for verb in rule["verbs"]}
                self.assertEqual(granted & {"impersonate", "*"}, set(), role["metadata"]["name"])
                self.assertEqual(verbs(role["rules"], "serviceaccounts/token"), set())

    def test_only_managers_see_claims(self) -> None:
        release = Release({})
        for role, expected in (("view", set()), ("use", set()), ("manage", {"list"})):
            rules = release.get("ClusterRole", f"ptyard-{role}")["rules"]
            self.assertEqual(verbs(rules, "persistentvolumeclaims"), expected, role)


class Routes(unittest.TestCase):
    def test_everything_agrees_on_whether_the_pod_speaks_tls(self) -> None:
        for secret, scheme, number in (("", "HTTP", 80), ("own", "HTTPS", 443)):
            values = console(certificateSecret=secret, ingress={"enabled": True}, httpRoute=ROUTE)
            release = Release(values, deployment=NAME)
            for probe in ("readinessProbe", "livenessProbe"):
                self.assertEqual(release.container[probe]["httpGet"]["scheme"], scheme)

            [port] = release.get("Service", NAME)["spec"]["ports"]
            self.assertEqual(port["port"], number)
            self.assertEqual(
                release.container["ports"], [{"name": port["targetPort"], "containerPort": 8080}]
            )

            ingress = release.get("Ingress", NAME)
            backend = ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]
            self.assertEqual(backend, {"name": NAME, "port": {"number": number}})
            annotations = ingress["metadata"]["annotations"]
            self.assertEqual(annotations["nginx.ingress.kubernetes.io/backend-protocol"], scheme)

            [reference] = release.get("HTTPRoute", NAME)["spec"]["rules"][0]["backendRefs"]
            self.assertEqual((reference["name"], reference["port"]), (NAME, number))
            self.assertEqual(bool(release.all("BackendTLSPolicy")), bool(secret))

    def test_ingress(self) -> None:
        limit = {"nginx.ingress.kubernetes.io/proxy-body-size": "1g"}
        settings = {"enabled": True, "className": "edge", "tlsSecret": "tls", "annotations": limit}
        [ingress] = Release(console(host=f"{HOST}:8443", ingress=settings)).all("Ingress")
        self.assertEqual(ingress["spec"]["ingressClassName"], "edge")
        self.assertEqual(ingress["spec"]["tls"], [{"hosts": [HOST], "secretName": "tls"}])
        self.assertEqual([rule["host"] for rule in ingress["spec"]["rules"]], [HOST])
        self.assertLessEqual(limit.items(), ingress["metadata"]["annotations"].items())

    def test_http_route(self) -> None:
        route = Release(console(httpRoute=ROUTE)).get("HTTPRoute", NAME)["spec"]
        [rule] = route.pop("rules")
        self.assertEqual(route, {"parentRefs": PARENTS, "hostnames": [HOST]})
        self.assertEqual(rule["timeouts"], {"request": "0s"})

    def test_a_gateway_verifies_the_pods_certificate(self) -> None:
        private = {"caCertificateRefs": [{"group": "", "kind": "ConfigMap", "name": "authority"}]}
        cases: list[tuple[Json, list[Json]]] = [
            ({}, [{"hostname": HOST, "wellKnownCACertificates": "System"}]),
            ({"caConfigMap": "authority"}, [{"hostname": HOST, **private}]),
            ({"backendTLSPolicy": False}, []),
        ]
        for settings, expected in cases:
            release = Release(console(certificateSecret="own", httpRoute={**ROUTE, **settings}))
            policies = release.all("BackendTLSPolicy")
            self.assertEqual([policy["spec"]["validation"] for policy in policies], expected)

    def test_a_policy_admits_only_the_named_peers(self) -> None:
        peers = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "edge"}}}]
        release = Release(console(networkPolicy={"from": peers}), deployment=NAME)
        policy = release.get("NetworkPolicy", NAME)["spec"]
        self.assertEqual(policy["podSelector"], release.get("Deployment", NAME)["spec"]["selector"])
        self.assertEqual(policy["ingress"], [{"from": peers, "ports": [{"protocol": "TCP", "port": 8080}]}])


class Refusals(unittest.TestCase):
    def test_name_the_cause(self) -> None:
        cases: list[tuple[Json, str]] = [
            (console(host=""), "needs console.host"),
            (console(host=f"https://{HOST}"), "must be a DNS name"),
            (console(host=f"{HOST}/console"), "must be a DNS name"),
            (console(host="Console.example.com"), "must be a DNS name"),
            (console(host="192.0.2.1"), "must be a DNS name"),
            (console(host=f"{HOST}:0"), "from 1 to 65535"),
            (console(oidc={**OIDC, "issuer": ""}), "needs console.oidc.issuer"),
            (console(oidc={**OIDC, "issuer": "http://login.example.com"}), "must be an https URL"),
            (console(oidc={**OIDC, "clientId": ""}), "needs console.oidc.clientId"),
            ({**console(), "apiService": {"enabled": False}}, "needs apiService.enabled"),
            ({**console(), "previews": {"domain": "example.com:8443"}}, "which previews.domain covers"),
            ({**console(), "previews": {"domain": HOST}}, "which previews.domain covers"),
            ({**console(), "ingress": {"enabled": True, "host": HOST}}, "also the gateway's host"),
            ({**console(), "httpRoute": {**ROUTE, "hostnames": [HOST]}}, "also the gateway's host"),
            (console(replicas=2), "specifications of the schema"),
            (console(sessionLifetime="1d"), "specifications of the schema"),
            (console(httpRoute={"enabled": True}), "specifications of the schema"),
            (console(oidc={**OIDC, "clientSecret": "in the clear"}), "specifications of the schema"),
            (console(oidc={**OIDC, "scopes": ["email profile"]}), "specifications of the schema"),
        ]
        for values, message in cases:
            with self.subTest(values), self.assertRaisesRegex(CommandError, message):
                template(values)

    def test_a_host_that_only_ends_like_the_previews_domain_is_not_under_it(self) -> None:
        release = Release({**console(), "previews": {"domain": "sole.example.com"}}, deployment=NAME)
        self.assertEqual(release.flag("url"), [f"https://{HOST}"])
