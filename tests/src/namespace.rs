//! A test's own namespace, at the `restricted` Pod Security level, and what a test does in it.
//!
//! Objects are plain JSON, so that a test sees what the API server stores and can send what the types would refuse.

use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::Api;
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams,
};
use kube::runtime::{WatchStreamExt, watcher};
use ptyard_api::RESTARTED_AT;
use ptyard_client::{Client, Settings};
use serde_json::{Value, json};

use crate::conditions::{condition, holds};
use crate::output::Output;
use crate::program::{kubectl, program};
use crate::wait::{PATIENCE, within};

/// How long `ptyard start` waits for a program's first output.
const FIRST_OUTPUT: Duration = Duration::from_secs(3);

pub struct Namespace {
    pub name: String,
    pub client: Client,
}

fn resource(kind: &str) -> ApiResource {
    let kind = match kind {
        "Workspace" | "WorkspaceTemplate" | "Shell" | "AgentSession" | "AgentTask" | "AccessBroker" => {
            GroupVersionKind::gvk("ptyard.dev", "v1alpha1", kind)
        }
        "Role" | "RoleBinding" => GroupVersionKind::gvk("rbac.authorization.k8s.io", "v1", kind),
        "NetworkPolicy" => GroupVersionKind::gvk("networking.k8s.io", "v1", kind),
        "Deployment" | "StatefulSet" => GroupVersionKind::gvk("apps", "v1", kind),
        "Lease" => GroupVersionKind::gvk("coordination.k8s.io", "v1", kind),
        _ => GroupVersionKind::gvk("", "v1", kind),
    };
    ApiResource::from_gvk(&kind)
}

impl Namespace {
    pub async fn new(topic: &str) -> Self {
        let this = Self::existing(&format!("test-{topic}-{:04x}", fastrand::u16(..))).await;

        let metadata = json!({"name": this.name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        let api = Api::<DynamicObject>::all_with(this.client.kube().unwrap(), &resource("Namespace"));
        api.create(&PostParams::default(), &serde_json::from_value(namespace).unwrap()).await.unwrap();

        // Pods are refused until it exists.
        this.until("ServiceAccount", "default", |_| true).await;
        this
    }

    /// Only a namespace that [`Self::new`] made is deleted with its test.
    pub async fn existing(name: &str) -> Self {
        let settings = Settings { namespace: Some(name.into()), ..Settings::default() };
        let client = Client::connect(settings).await.expect("use `make test`");
        Self { name: name.into(), client }
    }

    /// A namespace with a ready workspace named `demo`.
    pub async fn with_workspace(topic: &str, spec: Value) -> Self {
        let this = Self::new(topic).await;
        this.workspace("demo", spec).await;
        this
    }

    /// The same with no volume, which starts sooner.
    pub async fn with_ephemeral_workspace(topic: &str) -> Self {
        Self::with_workspace(topic, json!({"storage": {"ephemeral": true}})).await
    }
}

/// Reading and writing objects.
impl Namespace {
    pub fn api(&self, kind: &str) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.kube().unwrap(), &self.name, &resource(kind))
    }

    /// `fields` are all but the kind and the name.
    pub async fn try_create(&self, kind: &str, name: &str, mut fields: Value) -> kube::Result<Value> {
        fields["apiVersion"] = json!(resource(kind).api_version);
        fields["kind"] = json!(kind);
        fields["metadata"]["name"] = json!(name);

        let object = serde_json::from_value(fields).unwrap();
        Ok(json!(self.api(kind).create(&PostParams::default(), &object).await?))
    }

    pub async fn create(&self, kind: &str, name: &str, spec: Value) -> Value {
        self.try_create(kind, name, json!({"spec": spec})).await.unwrap()
    }

    /// Creates a workspace, and returns it once it is ready.
    pub async fn workspace(&self, name: &str, spec: Value) -> Value {
        self.create("Workspace", name, spec).await;
        self.when("Workspace", name, "Ready").await
    }

    /// Creates the AccessBroker `team`, and returns its pod once it is ready.
    pub async fn broker(&self, spec: Value) -> Value {
        self.create("AccessBroker", "team", spec).await;
        self.when("AccessBroker", "team", "Ready").await;
        self.broker_pod().await
    }

    pub async fn broker_pod(&self) -> Value {
        self.list("Pod", "ptyard.dev/part-of-broker=team").await.remove(0)
    }

    /// Makes this namespace like a cluster whose network does not enforce them.
    pub async fn ignore_network_policies(&self) {
        kubectl(&format!("label namespace {} test.ptyard.dev/network-policy=ignored", self.name)).await.ok();
    }

    /// A Shell of workspace `demo`, named `demo.<name>`, that runs a script.
    pub async fn script(&self, name: &str, script: &str, mut spec: Value) {
        spec["workspace"] = json!("demo");
        spec["command"] = json!(["sh", "-c", script]);
        self.create("Shell", &format!("demo.{name}"), spec).await;
    }

    /// The object, or null.
    pub async fn get(&self, kind: &str, name: &str) -> Value {
        json!(self.api(kind).get_opt(name).await.unwrap())
    }

    pub async fn status(&self, kind: &str, name: &str) -> Value {
        self.get(kind, name).await["status"].take()
    }

    pub async fn list(&self, kind: &str, labels: &str) -> Vec<Value> {
        let list = self.api(kind).list(&ListParams::default().labels(labels)).await.unwrap();
        list.iter().map(|object| json!(object)).collect()
    }

    /// Returns once the operator has seen the change.
    pub async fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        let patched = self.api(kind).patch(name, &PatchParams::default(), &Patch::Merge(patch)).await.unwrap();

        // An annotation makes no new generation, so status repeats the one that asks for a restart.
        let is_seen = |object: &Value| {
            let status = &object["status"];
            status["observedGeneration"].as_i64() >= patched.metadata.generation
                && status["restartedAt"] == object["metadata"]["annotations"][RESTARTED_AT]
        };
        self.until(kind, name, is_seen).await
    }

    pub async fn patch_status(&self, kind: &str, name: &str, status: Value) {
        let patch = Patch::Merge(json!({"status": status}));
        self.api(kind).patch_status(name, &PatchParams::default(), &patch).await.unwrap();
    }

    pub async fn restart(&self, kind: &str, name: &str) {
        let annotations = json!({RESTARTED_AT: fastrand::u64(..).to_string()});
        self.patch(kind, name, json!({"metadata": {"annotations": annotations}})).await;
    }

    pub async fn delete(&self, kind: &str, name: &str) {
        self.api(kind).delete(name, &DeleteParams::default()).await.unwrap();
    }

    /// Deletes a workspace's pod, and returns once another is ready.
    pub async fn replace_pod(&self, workspace: &str) {
        let status = self.status("Workspace", workspace).await;
        self.delete("Pod", status["pod"].as_str().unwrap()).await;
        self.rebooted(workspace, &status["bootId"]).await;
    }

    /// Returns once the workspace is suspended and its pod has gone.
    pub async fn suspend(&self, workspace: &str) {
        self.patch("Workspace", workspace, json!({"spec": {"suspend": true}})).await;
        self.stopped(workspace, "Suspended").await;
    }

    /// Returns once the workspace is asleep and its pod has gone. When it is woken, it stays up.
    pub async fn put_to_sleep(&self, workspace: &str) {
        self.patch("Workspace", workspace, json!({"spec": {"idleTimeout": "1s"}})).await;
        self.stopped(workspace, "Sleeping").await;
        self.patch("Workspace", workspace, json!({"spec": {"idleTimeout": "1h"}})).await;
    }

    /// Returns once the workspace has expired and its pod has gone.
    pub async fn expire(&self, workspace: &str) {
        self.patch("Workspace", workspace, json!({"spec": {"ttl": "1s"}})).await;
        self.stopped(workspace, "Expired").await;
    }
}

/// Waiting for objects.
impl Namespace {
    /// `check` is given null while the object does not exist.
    async fn watch(&self, kind: &str, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        let mut changes = watcher::watch_object(self.api(kind), name).default_backoff().boxed();
        let mut last = Value::Null;

        let watch = async {
            while let Some(change) = changes.next().await {
                let Ok(object) = change else { continue };
                last = json!(object);
                if check(&last) {
                    return;
                }
            }
        };
        let reached = tokio::time::timeout(PATIENCE, watch).await.is_ok();
        assert!(reached, "{kind} {}/{name} never became as expected; its status is {:#}", self.name, last["status"]);
        last
    }

    /// The object, once it exists and `check` holds.
    pub async fn until(&self, kind: &str, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        self.watch(kind, name, |object| !object.is_null() && check(object)).await
    }

    /// The status, once `check` holds of it.
    pub async fn until_status(&self, kind: &str, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        self.until(kind, name, |object| check(&object["status"])).await["status"].take()
    }

    /// The object, once a condition is true.
    pub async fn when(&self, kind: &str, name: &str, condition: &str) -> Value {
        self.until(kind, name, |object| holds(object, condition)).await
    }

    /// The status, once it has this phase.
    pub async fn phase(&self, kind: &str, name: &str, phase: &str) -> Value {
        self.until_status(kind, name, |status| status["phase"] == phase).await
    }

    /// The message of `Ready`, once it has this reason.
    pub async fn reason(&self, kind: &str, name: &str, reason: &str) -> String {
        let object = self.until(kind, name, |object| condition(object, "Ready")["reason"] == reason).await;
        condition(&object, "Ready")["message"].as_str().unwrap().into()
    }

    pub async fn gone(&self, kind: &str, name: &str) {
        self.watch(kind, name, Value::is_null).await;
    }

    /// The message of the first Event about an object with this reason.
    pub async fn event(&self, name: &str, reason: &str) -> String {
        let selector = watcher::Config::default().fields(&format!("involvedObject.name={name},reason={reason}"));
        let mut events = watcher(self.api("Event"), selector).applied_objects().boxed();

        let event = within(&format!("the event {reason} of {name}"), events.next()).await.unwrap().unwrap();
        event.data["message"].to_string()
    }

    /// The workspace, once it is ready with another sidecar than the one that had this boot id.
    pub async fn rebooted(&self, workspace: &str, boot_id: &Value) -> Value {
        let has_rebooted = |workspace: &Value| {
            let current = &workspace["status"]["bootId"];
            holds(workspace, "Ready") && current.is_string() && current != boot_id
        };
        self.until("Workspace", workspace, has_rebooted).await
    }

    /// Returns once a workspace that was started cold has this phase, and no pod.
    pub async fn stopped(&self, workspace: &str, phase: &str) {
        self.phase("Workspace", workspace, phase).await;
        self.gone("Pod", &format!("ws-{workspace}")).await;
    }

    pub async fn running_pod(&self, name: &str) -> Value {
        self.until("Pod", name, |pod| pod["status"]["containerStatuses"][0]["state"]["running"].is_object()).await
    }
}

/// Running `kubectl` and `ptyard`.
impl Namespace {
    pub async fn kubectl(&self, arguments: &str) -> Output {
        kubectl(&format!("--namespace={} {arguments}", self.name)).await
    }

    /// What `kubectl apply` prints for a manifest that it accepts.
    pub async fn apply(&self, manifest: &str) -> String {
        program("kubectl", &["-n", &self.name, "apply", "-f", "-"], manifest).await.ok()
    }

    pub async fn ptyard(&self, arguments: &[&str]) -> Output {
        self.pipe(arguments, "").await
    }

    /// Runs the CLI with this on its stdin.
    pub async fn pipe(&self, arguments: &[&str], input: &str) -> Output {
        program("ptyard", &[&["-n", &self.name], arguments].concat(), input).await
    }

    /// The API's answer to a CLI command.
    pub async fn answer(&self, arguments: &[&str]) -> Value {
        self.ptyard(&[&["-o", "json"], arguments].concat()).await.json()
    }

    /// The output of a command that succeeds.
    pub async fn run(&self, target: &str, command: &str) -> String {
        self.ptyard(&["run", target, command]).await.ok()
    }

    /// Starts a program, and returns its output up to `text`, however slow the program is.
    pub async fn start(&self, target: &str, command: &[&str], text: &str) -> String {
        let began = Instant::now();
        let first = self.ptyard(&[&["start", target, "--"], command].concat()).await.ok();
        assert!(!first.is_empty() || began.elapsed() >= FIRST_OUTPUT, "start did not wait for the first output");

        self.read_on(target, first, text).await
    }

    /// A call that answers after a pause may have come before the program had printed `text`. This adds the rest.
    pub async fn read_on(&self, target: &str, mut output: String, text: &str) -> String {
        while !output.contains(text) {
            output += &self.ptyard(&["step", target, "--until", r"\S", "--timeout=2m"]).await.ok();
        }
        output
    }

    /// Returns once a shell has printed this, read or not.
    pub async fn printed(&self, target: &str, pattern: &str) {
        self.ptyard(&["step", target, "--offset=0", "--until", pattern, "--timeout=2m"]).await.ok();
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let keep = std::thread::panicking() && std::env::var_os("KEEP_FAILED").is_some();
        if self.name.starts_with("test-") && !keep {
            let arguments = ["delete", "namespace", &self.name, "--wait=false"];
            let _ = std::process::Command::new("kubectl").args(arguments).output();
        }
    }
}
