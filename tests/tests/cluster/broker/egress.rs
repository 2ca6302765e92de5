//! The proxy and the NetworkPolicy, with hosts inside the cluster. `hack/network-policy` stands in for a CNI.

use ptyard_tests::*;
use serde_json::json;

use super::message;

const LISTED: &str = "listed.ptyard-packages.svc.cluster.local";
const UNLISTED: &str = "unlisted.ptyard-packages.svc.cluster.local";
const HELLO: &str = "hello from the package host";

async fn address_of(service: &str) -> String {
    let service = Namespace::existing("ptyard-packages").await.get("Service", service).await;
    service["spec"]["clusterIP"].as_str().unwrap().into()
}

/// What a command prints, however it ends.
async fn output(ns: &Namespace, workspace: &str, command: &str) -> String {
    ns.ptyard(&["run", workspace, command]).await.stdout
}

#[tokio::test]
async fn listed_hosts_are_reached_through_the_proxy_and_no_other_by_any_way() {
    let ns = Namespace::new("egress").await;
    let authority =
        Namespace::existing("ptyard-packages").await.get("ConfigMap", "package-host").await["data"]["ca.crt"].take();
    let mut env = vec![json!({"name": "AUTHORITY", "value": authority})];
    for name in ["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "NODE_EXTRA_CA_CERTS"] {
        env.push(json!({"name": name, "value": "/workspace/ca.crt"}));
    }
    let mut spec =
        json!({"broker": "team", "storage": {"ephemeral": true}, "env": env, "setup": "echo \"$AUTHORITY\" >ca.crt"});
    ns.create("Workspace", "demo", spec.clone()).await;
    spec["image"] = json!(NPM);
    ns.create("Workspace", "node", spec).await;
    ns.broker(json!({"egress": [{"host": LISTED}]})).await;
    tokio::join!(ns.when("Workspace", "demo", "Ready"), ns.when("Workspace", "node", "Ready"));
    ns.when("Workspace", "demo", "EgressEnforced").await;

    let listed = address_of("listed").await;
    let unlisted = address_of("unlisted").await;
    assert_has!(
        output(&ns, "demo", &format!("curl -s http://{LISTED}/hello")).await,
        format!("the private address {listed}; if")
    );
    ns.patch("AccessBroker", "team", json!({"spec": {"egress": [{"host": LISTED}, {"host": listed}]}})).await;

    assert_eq!(
        ns.run("demo", &format!("curl -sS https://{LISTED}/hello http://{LISTED}/hello")).await.matches(HELLO).count(),
        2
    );
    ns.run("demo", &format!("git clone -q https://{LISTED}/probe.git")).await;
    let pip = "env/bin/pip install --retries 1 --disable-pip-version-check";
    ns.run("demo", &format!("python3 -m venv env && {pip} -i https://{LISTED}/simple/ ptyard-probe && env/bin/python -c 'import ptyard_probe'")).await;
    ns.run("node", &format!("npm install --no-audit --registry https://{LISTED}/npm/ ptyard-probe && node -e 'require(\"ptyard-probe\")'")).await;

    let refusal = format!("{UNLISTED}:443 is not listed; add it to spec.egress of the AccessBroker team");
    assert_has!(output(&ns, "demo", &format!("curl -sSv https://{UNLISTED}/hello")).await, refusal);
    assert_has!(output(&ns, "demo", &format!("{pip} -i https://{UNLISTED}/simple/ another")).await, refusal);
    assert_has!(
        output(&ns, "demo", &format!("curl -s http://{unlisted}/hello")).await,
        format!("{unlisted}:80 is not listed")
    );
    assert_has!(output(&ns, "demo", &format!("curl -s http://{LISTED}:8080/")).await, ":8080 is not listed");
    eventually_true("an Event", async || ns.kubectl("get events").await.ok().contains(&refusal)).await;

    // curl exits with 6 when it cannot resolve a name, and with 28 when it gets no answer.
    let directly = |host: &str| format!("curl -s --noproxy '*' --connect-timeout 2 http://{host}/hello; echo exit $?");
    assert_has!(output(&ns, "demo", &directly(UNLISTED)).await, "exit 6");
    for address in [&unlisted, &listed] {
        assert_has!(output(&ns, "demo", &directly(address)).await, "exit 28");
    }

    let open = json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]});
    ns.create("NetworkPolicy", "allow-all", open).await;
    assert_has!(message(&ns, "demo", "EgressEnforced", "OtherPolicy").await, "allow-all");
    eventually_true("the way out", async || output(&ns, "demo", &directly(UNLISTED)).await.contains(HELLO)).await;
}

#[tokio::test]
async fn a_cluster_that_ignores_the_policy_is_found_out() {
    let ns = Namespace::new("unenforced").await;
    ns.ignore_network_policies().await;
    ns.broker(json!({})).await;
    ns.workspace("demo", json!({"broker": "team", "storage": {"ephemeral": true}})).await;

    assert_has!(message(&ns, "demo", "EgressEnforced", "NotEnforced").await, "does not enforce");
    assert_eq!(condition(&ns.get("Workspace", "demo").await, "EgressEnforced")["status"], "False");
    assert_has!(ns.ptyard(&["ls"]).await.ok(), "egress not enforced");
    assert_has!(ns.run("demo", &format!("curl -s --noproxy '*' http://{UNLISTED}/hello")).await, HELLO);
}
