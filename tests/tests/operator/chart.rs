//! Upgrading, reconfiguring and uninstalling the chart.

use std::path::Path;

use ptyard_tests::*;
use serde_json::{Value, json};

use crate::installation::{helm, install, restoring};

#[tokio::test]
async fn an_upgrade_restarts_nobody_and_applies_its_values() {
    restoring(upgrade).await;
}

async fn upgrade(values: &Value) {
    let system = Namespace::existing(SYSTEM).await;
    let unwatched = Namespace::new("unwatched").await;
    let ns = Namespace::with_workspace("upgrade", json!({})).await;
    ns.run("demo", "V=alive").await;
    let mut user = ns.user("user", json!("ptyard-use")).await;

    let folder = tempfile::tempdir().unwrap();
    let certificate = create_certificate_secret(&system, &ns.name, user.gateway.ip(), folder.path()).await;
    let changes = json!({
        "watchNamespaces": [ns.name],
        "imagePullSecrets": [{"name": "pull"}],
        "certificateLifetime": "20s",
        "gateway": {"certificateSecret": ns.name, "allowedOrigins": ["https://ide.example"], "maxCallsPerUser": 1},
    });
    install(values, changes).await;
    unwatched.create("Workspace", "demo", json!({})).await;

    let is_outdated =
        |workspace: &Value| condition(workspace, "UpToDate")["status"] == "False" && holds(workspace, "Ready");
    ns.until("Workspace", "demo", is_outdated).await;
    assert_eq!(ns.run("demo", "echo $V").await, "alive\n");

    assert_has!(user.ptyard(&user.gateway_flags(), &["screen", "demo"]).await.refused(), "certificate");
    user.gateway.ca_file = certificate;
    user.ptyard(&user.gateway_flags(), &["screen", "demo"]).await.ok();

    only_the_allowed_origin_gets_in(&ns, &user).await;
    a_user_has_one_call_at_a_time(&ns, &user).await;
    a_new_pod_outlives_its_first_certificate(&ns).await;

    assert_has!(unwatched.ptyard(&["doctor"]).await.exits(1).stdout, "watchNamespaces");
    assert_eq!(unwatched.status("Workspace", "demo").await, json!({"observedGeneration": -1}));
    system.delete("Secret", &ns.name).await;
}

/// Returns the file of the self-signed certificate.
async fn create_certificate_secret(system: &Namespace, name: &str, ip: &str, folder: &Path) -> String {
    let key = format!("{}/key", folder.display());
    let certificate = format!("{}/crt", folder.display());
    let request = format!(
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=own -keyout {key} -out {certificate} \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{ip}"
    );
    program("openssl", &request.split(' ').collect::<Vec<_>>(), "").await.ok();

    system.kubectl(&format!("create secret tls {name} --cert={certificate} --key={key}")).await.ok();
    certificate
}

async fn only_the_allowed_origin_gets_in(ns: &Namespace, user: &User) {
    let url = user.gateway.route(ns, "shells/demo/log");
    for (origin, code) in [("https://ide.example", 200), ("https://other.example", 403)] {
        let options = ["-H", &user.bearer(), "-H", &format!("Origin: {origin}")];
        let response = user.gateway.curl(&url, &options, "").await;
        assert_eq!(response.code, code);
        assert_eq!(response.text.contains("access-control-allow-origin"), code == 200);
    }
}

async fn a_user_has_one_call_at_a_time(ns: &Namespace, user: &User) {
    let flags = user.gateway_flags();
    let mut holder = ns.terminal(&[&flags[..], &["attach", "demo"]].concat());
    holder.shows("V=alive").await;

    // The limit is each replica's own, and a new connection goes to either.
    let is_refused = async || user.ptyard(&flags, &["screen", "demo"]).await.stderr.contains("which is the limit");
    eventually_true("the limit of one call", is_refused).await;
}

async fn a_new_pod_outlives_its_first_certificate(ns: &Namespace) {
    let workspace = ns.workspace("new", json!({"storage": {"ephemeral": true}})).await;
    let pod = ns.running_pod("ws-new").await;
    assert_eq!(pod["spec"]["imagePullSecrets"], json!([{"name": "pull"}]));
    ns.run("new", "while openssl x509 -in /.ptyard/tls/identity.pem -checkend 0 >/dev/null; do sleep 1; done").await;

    // Without the renewed one, as after a node's reboot, it comes back with the one that has run out.
    ns.run("new", "rm /.ptyard/run/identity.pem").await;
    faults::kill(&pod).await;
    ns.rebooted("new", &workspace["status"]["bootId"]).await;
    assert_eq!(ns.run("new", "echo reached").await, "reached\n");
}

#[tokio::test]
async fn uninstalling_leaves_workspaces_running_and_blocks_no_deletion() {
    restoring(uninstall).await;
}

async fn uninstall(values: &Value) {
    let (ns, doomed) =
        tokio::join!(Namespace::with_workspace("kept", json!({})), Namespace::with_workspace("doomed", json!({})));
    ns.run("demo", "V=alive").await;

    helm(&["uninstall", "ptyard", "--wait"], "").await.ok();
    kubectl(&format!("delete namespace {} --timeout=2m", doomed.name)).await.ok();
    assert_has!(ns.ptyard(&["run", "demo", "true"]).await.exits(125).stderr, "install the chart");
    let report = ns.ptyard(&["doctor"]).await.exits(1).stdout;
    assert_has!(report, "it is not installed");
    assert_has!(report, "apiService.enabled=true");

    // With no operator, kstatus must see a new object as in progress. A replica that is leaving would still write.
    let system = Namespace::existing(SYSTEM).await;
    let have_left = async || system.list("Pod", "app.kubernetes.io/name=ptyard").await.is_empty();
    eventually_true("the replicas to end", have_left).await;
    ns.create("Workspace", "later", json!({"storage": {"ephemeral": true}})).await;
    assert_eq!(ns.status("Workspace", "later").await, json!({"observedGeneration": -1}));

    install(values, json!({"apiService": {"enabled": false}})).await;
    ns.when("Workspace", "later", "Ready").await;
    let user = ns.user("user", json!("ptyard-use")).await;
    assert_eq!(user.ptyard(&user.gateway_flags(), &["run", "demo", "echo $V"]).await.ok(), "alive\n");
}
