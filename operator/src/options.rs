//! The flags of the operator and of the archive's process. The chart sets them from its values.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use ptyard_api::{AgentName, parse_duration};
use ptyard_gateway::PreviewDomain;

use crate::quantity;

#[derive(Debug, Clone, Parser)]
#[command(name = "ptyard-operator", version, about = "Runs ptyard's controllers and gateway")]
#[command(after_help = "`ptyard-operator archive` runs the archive, and `ptyard-operator console` the web console.")]
pub struct Options {
    /// The operator's own namespace
    #[arg(long)]
    pub namespace: String,
    /// This replica's name in leader election
    #[arg(long)]
    pub identity: String,
    /// The gateway's Service
    #[arg(long, default_value = "ptyard")]
    pub service: String,
    /// Watch only this namespace; repeat for more [default: all]
    #[arg(long)]
    pub watch_namespace: Vec<String>,
    #[command(flatten)]
    pub pods: PodOptions,
    #[command(flatten)]
    pub archive: ArchiveOptions,
    /// The APIService to keep the CA in; without it, no calls come through the API server
    #[arg(long)]
    pub api_service: Option<String>,
    /// Another name or address for the gateway's certificate; repeat for more
    #[arg(long)]
    pub gateway_name: Vec<String>,
    /// A folder with tls.crt and tls.key for the gateway endpoint
    #[arg(long)]
    pub gateway_certificate: Option<PathBuf>,
    /// A web origin that may call the gateway endpoint; repeat for more
    #[arg(long)]
    pub allowed_origin: Vec<String>,
    /// Serve previews at hosts under this domain, given as NAME or NAME:PORT
    #[arg(long)]
    pub preview_domain: Option<PreviewDomain>,
    /// A folder with tls.crt and tls.key for those hosts
    #[arg(long, requires = "preview_domain")]
    pub preview_certificate: Option<PathBuf>,
    /// The folder with the web console's files
    #[arg(long, default_value = "/console")]
    pub console: PathBuf,
    /// How long the gateway's and the pods' certificates last; they are renewed at half of it
    #[arg(long, default_value = "8760h", value_parser = at_least_a_second)]
    pub certificate_lifetime: Duration,
    /// How often open streams are authorized again
    #[arg(long, default_value = "60s", value_parser = at_least_a_second)]
    pub recheck_interval: Duration,
    /// Calls and streams that one user may have open at one replica
    #[arg(long, default_value_t = 2048)]
    pub max_calls_per_user: usize,
    /// Calls that one user may make in a second at one replica
    #[arg(long, default_value_t = 500)]
    pub calls_per_second: u32,
    /// The gateway's port
    #[arg(long, default_value_t = 10250)]
    pub port: u16,
    /// The port of previews
    #[arg(long, default_value_t = 10251)]
    pub preview_port: u16,
    /// The port of /healthz, /readyz and /metrics
    #[arg(long, default_value_t = 8080)]
    pub health_port: u16,
    #[command(flatten)]
    pub logging: Logging,
}

/// How the operator uses the archive.
#[derive(Debug, Clone, clap::Args)]
pub struct ArchiveOptions {
    /// Copy records to the Service ptyard-archive, and answer from there when a workspace has no pod
    #[arg(long = "archive")]
    pub enabled: bool,
    /// How long the records of an expired workspace are kept
    #[arg(long, default_value = "720h", value_parser = at_least_a_second)]
    pub archive_retention: Duration,
    /// How often records that are no longer wanted are removed
    #[arg(long, default_value = "5m", value_parser = at_least_a_second)]
    pub archive_sweep_interval: Duration,
    /// Make the claim ptyard-archive, of this size
    #[arg(long)]
    archive_claim_size: Option<String>,
    /// That claim's storage class [default: the cluster's]
    #[arg(long)]
    archive_claim_class: Option<String>,
}

pub struct ArchiveClaim {
    pub size: String,
    pub class: Option<String>,
}

impl ArchiveOptions {
    pub fn claim(&self) -> Option<ArchiveClaim> {
        Some(ArchiveClaim { size: self.archive_claim_size.clone()?, class: self.archive_claim_class.clone() })
    }
}

#[derive(Debug, Parser)]
#[command(bin_name = "ptyard-operator archive", version, about = "Keeps workspaces' records, and answers for them")]
pub struct ArchiveProcessOptions {
    /// file:///FOLDER, or s3://BUCKET/PREFIX with the usual AWS_* variables
    #[arg(long)]
    pub url: String,
    /// A folder with the tls.crt and tls.key of the operator's certificate authority
    #[arg(long)]
    pub authority: PathBuf,
    /// A PEM file with the authority of a private bucket server
    #[arg(long)]
    pub bucket_ca: Option<PathBuf>,
    /// The most that one workspace may store
    #[arg(long, default_value = "1Gi", value_parser = size)]
    pub workspace_limit: u64,
    /// How long the archive's certificate lasts; it is renewed at half of it
    #[arg(long, default_value = "8760h", value_parser = at_least_a_second)]
    pub certificate_lifetime: Duration,
    /// The port that the operator calls
    #[arg(long, default_value_t = 10250)]
    pub port: u16,
    /// The port of /healthz, /readyz and /metrics
    #[arg(long, default_value_t = 8080)]
    pub health_port: u16,
    #[command(flatten)]
    pub logging: Logging,
}

#[derive(Debug, Clone, clap::Args)]
pub struct Logging {
    #[arg(long, default_value = "json")]
    log_format: LogFormat,
    /// A level, or a filter such as info,kube=debug
    #[arg(long, default_value = "info")]
    log_level: String,
}

/// What goes into every workspace pod.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct PodOptions {
    /// The image that holds /ptyard-sidecar
    #[arg(long)]
    pub sidecar_image: String,
    /// The image of a Workspace that names none
    #[arg(long)]
    pub workspace_image: String,
    /// NAME=IMAGE: where workspaces get the agent of that name; repeat for more
    #[arg(long, value_parser = agent_image)]
    pub agent_image: Vec<(AgentName, String)>,
    /// The pull policy of those images
    #[arg(long)]
    pub image_pull_policy: Option<String>,
    /// A pull secret for workspace pods; repeat for more
    #[arg(long)]
    pub image_pull_secret: Vec<String>,
    /// Set no uid or group on pods, because the platform does, as OpenShift
    #[arg(long)]
    pub platform_assigns_uid: bool,
}

impl PodOptions {
    pub fn image_of(&self, agent: AgentName) -> Option<&str> {
        self.agent_image.iter().rfind(|(name, _)| *name == agent).map(|(_, image)| image.as_str())
    }

    #[cfg(test)]
    pub fn for_tests() -> Self {
        Self { sidecar_image: "operator".into(), workspace_image: "default".into(), ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Json,
    Text,
}

pub(crate) fn at_least_a_second(text: &str) -> Result<Duration, String> {
    let duration = parse_duration(text)?;
    if duration < Duration::from_secs(1) {
        return Err("must be at least 1s".into());
    }
    Ok(duration)
}

fn agent_image(text: &str) -> Result<(AgentName, String), &'static str> {
    let (name, image) = text.split_once('=').filter(|(_, image)| !image.is_empty()).ok_or("must be NAME=IMAGE")?;
    let name = name.parse().map_err(|_| "the name must be opencode, claude, codex or gemini")?;
    Ok((name, image.into()))
}

fn size(text: &str) -> Result<u64, &'static str> {
    quantity::bytes(text).ok_or("must be a size, such as 512Mi")
}

impl Logging {
    pub(crate) fn start(&self) -> anyhow::Result<()> {
        let logs = tracing_subscriber::fmt()
            .with_env_filter(tracing_subscriber::EnvFilter::try_new(&self.log_level)?)
            .with_ansi(false);
        match self.log_format {
            LogFormat::Json => logs.json().flatten_event(true).init(),
            LogFormat::Text => logs.init(),
        }
        Ok(())
    }
}
