//! What the API server or the kubelet turns down. The cause reaches a condition and an Event, and nothing runs wild.

use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// Applies a cluster-wide object that has the namespace's name, and goes with the namespace.
async fn apply_for(ns: &Namespace, kind: &str, mut object: Value) {
    let uid = kubectl(&format!("get namespace {} -o jsonpath={{.metadata.uid}}", ns.name)).await.ok();
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": ns.name, "uid": uid});
    object["apiVersion"] = json!("admissionregistration.k8s.io/v1");
    object["kind"] = json!(kind);
    object["metadata"] = json!({"name": ns.name, "ownerReferences": [owner]});
    program("kubectl", &["apply", "-f", "-"], &object.to_string()).await.ok();
}

fn selector(ns: &Namespace) -> Value {
    json!({"matchLabels": {"kubernetes.io/metadata.name": ns.name}})
}

fn rule(operation: &str, resource: &str) -> Value {
    json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]})
}

/// The API server takes a moment to load a new rule. This waits until a dry run is refused with these words.
async fn until_refused(ns: &Namespace, arguments: &str, words: &str) {
    eventually("the rule to apply", async || {
        let output = ns.kubectl(&format!("{arguments} --dry-run=server")).await;
        output.stderr.contains(words).then_some(())
    })
    .await;
}

async fn set_quota(ns: &Namespace, resource: &str) {
    ns.create("ResourceQuota", "none", json!({"hard": {resource: "0"}})).await;
    ns.until("ResourceQuota", "none", |quota| quota["status"]["used"][resource].is_string()).await;
}

/// How often the operator has asked for this in the namespace.
fn requests(ns: &Namespace, verb: &str, resource: &str) -> usize {
    let matches = |write: &&Value| {
        let object = &write["objectRef"];
        write["verb"] == verb && object["resource"] == resource && object["namespace"] == ns.name
    };
    faults::operator_writes().iter().filter(matches).count()
}

/// Makes a pool of one, and follows it through several refusals of its pod.
async fn assert_pool_backs_off(ns: &Namespace, reason: &str, cause: &str) {
    ns.create("WorkspaceTemplate", "t", json!({"warm": 1, "workspace": {"storage": {"size": "1Gi"}}})).await;
    assert_has!(ns.reason("WorkspaceTemplate", "t", reason).await, cause);
    assert_has!(ns.event("t", reason).await, cause);

    eventually("further tries", async || (requests(ns, "create", "pods") >= 4).then_some(())).await;
    assert_eq!(requests(ns, "create", "persistentvolumeclaims"), 1);
    assert_eq!(requests(ns, "delete", "persistentvolumeclaims"), 0);
}

async fn assert_pool_recovers(ns: &Namespace) {
    ns.when("WorkspaceTemplate", "t", "Ready").await;
    assert_eq!(requests(ns, "create", "persistentvolumeclaims"), 1);
}

#[tokio::test]
async fn a_pool_makes_one_claim_while_a_webhook_is_down() {
    let ns = Namespace::new("webhook").await;
    // There is no such Service, so the API server fails without dialling anything.
    let webhook = json!({
        "name": "down.test.ptyard.dev",
        "clientConfig": {"service": {"namespace": ns.name, "name": "absent"}},
        "namespaceSelector": selector(&ns),
        "rules": [rule("CREATE", "pods")],
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    apply_for(&ns, "MutatingWebhookConfiguration", json!({"webhooks": [webhook]})).await;
    until_refused(&ns, "run probe --image=none", "failed calling webhook").await;

    assert_pool_backs_off(&ns, "RequestFailed", "down.test.ptyard.dev").await;

    kubectl(&format!("delete mutatingwebhookconfiguration {}", ns.name)).await.ok();
    assert_pool_recovers(&ns).await;
}

#[tokio::test]
async fn a_pool_makes_one_claim_while_a_quota_allows_no_pod() {
    let ns = Namespace::new("no-pods").await;
    set_quota(&ns, "pods").await;

    assert_pool_backs_off(&ns, "QuotaExceeded", "exceeded quota: none").await;

    ns.delete("ResourceQuota", "none").await;
    assert_pool_recovers(&ns).await;
}

#[tokio::test]
async fn a_workspace_whose_default_shell_is_refused_is_not_ready() {
    let ns = Namespace::new("no-shells").await;
    set_quota(&ns, "count/shells.ptyard.dev").await;
    ns.create("Workspace", "demo", json!({"storage": {"ephemeral": true}})).await;

    let workspace = ns.until("Workspace", "demo", |workspace| workspace["status"]["bootId"].is_string()).await;
    let ready = condition(&workspace, "Ready");
    assert_eq!(ready["status"], "False");
    assert_eq!(ready["reason"], "QuotaExceeded");
    assert_has!(ready["message"], "count/shells.ptyard.dev");
    assert_has!(ns.event("demo", "QuotaExceeded").await, "count/shells.ptyard.dev");

    ns.delete("ResourceQuota", "none").await;
    ns.when("Workspace", "demo", "Ready").await;
    assert_eq!(ns.run("demo", "echo here").await, "here\n");
}

#[tokio::test]
async fn a_refused_patch_of_the_claim_is_reported_and_stops_no_work() {
    let ns = Namespace::with_workspace("claim-patch", json!({"storage": {"size": "1Gi"}})).await;
    let validation = json!({
        "expression": "!has(object.metadata.ownerReferences)",
        "message": "claims have no owners here",
        "reason": "Forbidden",
    });
    let constraints =
        json!({"namespaceSelector": selector(&ns), "resourceRules": [rule("UPDATE", "persistentvolumeclaims")]});
    let policy = json!({"spec": {"matchConstraints": constraints, "validations": [validation]}});
    let binding = json!({"spec": {"policyName": ns.name, "validationActions": ["Deny"]}});
    apply_for(&ns, "ValidatingAdmissionPolicy", policy).await;
    apply_for(&ns, "ValidatingAdmissionPolicyBinding", binding).await;

    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "probe", "uid": "probe"});
    let probe = format!("patch pvc ws-demo --type=merge -p {}", json!({"metadata": {"ownerReferences": [owner]}}));
    until_refused(&ns, &probe, "claims have no owners here").await;

    ns.patch("Workspace", "demo", json!({"spec": {"storage": {"whenDeleted": "Delete"}}})).await;
    assert_has!(ns.reason("Workspace", "demo", "Forbidden").await, "claims have no owners here");
    assert_has!(ns.event("demo", "Forbidden").await, "cannot update the claim");
    assert_eq!(ns.run("demo/new", "echo works").await, "works\n");

    kubectl(&format!("delete validatingadmissionpolicybinding {}", ns.name)).await.ok();
    ns.when("Workspace", "demo", "Ready").await;
    assert!(ns.get("PersistentVolumeClaim", "ws-demo").await["metadata"]["ownerReferences"].is_array());
}

#[tokio::test]
async fn a_refused_resize_is_a_condition_and_the_workspace_stays_ready() {
    let ns = Namespace::with_workspace("resize", json!({"storage": {"size": "2Gi"}})).await;
    ns.patch("Workspace", "demo", json!({"spec": {"storage": {"size": "1Gi"}}})).await;

    let workspace = ns.until("Workspace", "demo", |it| condition(it, "UpToDate")["reason"] == "ResizeRefused").await;
    assert!(holds(&workspace, "Ready"));
    assert_has!(ns.event("demo", "ResizeRefused").await, "the claim keeps its size");
}

/// A registry of the test's own that hangs up on everyone. Gives the name of an image in it.
async fn image_that_cannot_be_pulled() -> String {
    let registry = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let image = format!("{}/absent:1", registry.local_addr().unwrap());
    tokio::spawn(async move { while registry.accept().await.is_ok() {} });
    image
}

async fn until_pod_waits_with(ns: &Namespace, reason: &str) {
    let waits = |pod: &Value| {
        let mut containers = pod["status"]["initContainerStatuses"].as_array().into_iter().flatten();
        containers.any(|container| container["state"]["waiting"]["reason"] == reason)
    };
    ns.until("Pod", "ws-demo", waits).await;
}

#[tokio::test]
async fn an_image_that_cannot_be_pulled_gives_a_steady_phase_and_is_named() {
    let ns = Namespace::new("pull").await;
    let image = image_that_cannot_be_pulled().await;
    ns.create("Workspace", "demo", json!({"image": image, "storage": {"ephemeral": true}})).await;

    let failed = ns.when("Workspace", "demo", "Stalled").await;
    let stalled = condition(&failed, "Stalled");
    assert_eq!(stalled["reason"], "ImagePullBackOff");
    assert_has!(stalled["message"], format!("cannot pull the image {image}"));
    assert!(!stalled["message"].to_string().contains("ptyard-accounts"), "{stalled}");

    // The kubelet tries again, and backs off again.
    until_pod_waits_with(&ns, "ErrImagePull").await;
    until_pod_waits_with(&ns, "ImagePullBackOff").await;

    let later = ns.get("Workspace", "demo").await;
    assert_eq!(later["status"]["phase"], "Failed");
    assert_eq!(condition(&later, "Stalled")["lastTransitionTime"], stalled["lastTransitionTime"]);
}
