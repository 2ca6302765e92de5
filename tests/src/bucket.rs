//! A bucket on a real S3 server: SeaweedFS, as a pod in a test's own namespace, with a secret key of its own.

use serde_json::{Value, json};

use crate::fixtures::SEAWEEDFS;
use crate::namespace::Namespace;
use crate::output::Output;
use crate::program::program;
use crate::wait::eventually_true;

const NAME: &str = "records";
const PORT: u16 = 8333;
const REGION: &str = "us-east-1";
const KEY_ID: &str = "archive";

pub struct Bucket {
    endpoint: String,
    secret_key: String,
}

impl Bucket {
    pub async fn create(ns: &Namespace) -> Self {
        let secret_key = format!("{:032x}", fastrand::u128(..));
        ns.create("Pod", "s3", server(&secret_key)).await;
        let pod = ns.running_pod("s3").await;

        let endpoint = format!("http://{}:{PORT}", pod["status"]["podIP"].as_str().unwrap());
        let bucket = Self { endpoint, secret_key };
        let is_made = async || bucket.request("PUT", "", &bucket.secret_key).await.code == 0;
        eventually_true("the S3 server to make a bucket", is_made).await;

        // Otherwise no test would show that the archive uses its credentials.
        let refusal = bucket.request("GET", "", "wrong").await.stdout;
        assert!(refusal.contains("SignatureDoesNotMatch"), "the server took a wrong key: {refusal}");
        bucket
    }

    /// The contents of a Secret for `archive.secretName`.
    pub fn credentials(&self) -> Value {
        json!({"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": self.secret_key})
    }

    /// The chart's `archive` values for a prefix in this bucket.
    pub fn chart_values(&self, prefix: &str, secret_name: &str) -> Value {
        let env = json!([
            {"name": "AWS_ENDPOINT", "value": self.endpoint},
            {"name": "AWS_REGION", "value": REGION},
            {"name": "AWS_ALLOW_HTTP", "value": "true"},
        ]);
        json!({"url": format!("s3://{NAME}/{prefix}"), "secretName": secret_name, "env": env})
    }

    pub async fn keys(&self) -> Vec<String> {
        let listing = self.request("GET", "?list-type=2", &self.secret_key).await.ok();
        assert!(listing.contains("<IsTruncated>false<"), "one page does not hold all keys");

        let mut keys = Vec::new();
        for element in listing.split("<Key>").skip(1) {
            let (key, _) = element.split_once("</Key>").unwrap();
            keys.push(key.to_owned());
        }
        keys
    }

    async fn request(&self, method: &str, query: &str, secret_key: &str) -> Output {
        let arguments = format!(
            "--silent --fail-with-body --request {method} --aws-sigv4 aws:amz:{REGION}:s3 --user {KEY_ID}:{secret_key} \
             --header x-amz-content-sha256:UNSIGNED-PAYLOAD {}/{NAME}{query}",
            self.endpoint
        );
        program("curl", &arguments.split(' ').collect::<Vec<_>>(), "").await
    }
}

/// Only the S3 gateway checks credentials, so the server's other parts listen on the pod's loopback.
fn server(secret_key: &str) -> Value {
    let arguments = [
        "server",
        "-dir=/tmp",
        "-ip=127.0.0.1",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=256",
        "-volume.max=32",
        "-s3",
        "-s3.ip.bind=0.0.0.0",
        "-s3.port.iceberg=0",
    ];
    let container = json!({
        "name": "seaweedfs",
        "image": SEAWEEDFS,
        "imagePullPolicy": "Never",
        "args": arguments,
        "env": [{"name": "AWS_ACCESS_KEY_ID", "value": KEY_ID}, {"name": "AWS_SECRET_ACCESS_KEY", "value": secret_key}],
        "volumeMounts": [{"name": "data", "mountPath": "/tmp"}],
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });

    json!({
        "containers": [container],
        "volumes": [{"name": "data", "emptyDir": {}}],
        "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
        "automountServiceAccountToken": false,
        "terminationGracePeriodSeconds": 1,
    })
}
