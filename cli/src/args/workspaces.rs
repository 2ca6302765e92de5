//! The arguments of the commands for whole workspaces, their files and their ports.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use ptyard_api::parse_duration;
use ptyard_client::Target;

#[derive(Args)]
pub struct CreateArgs {
    /// The workspace's name
    pub name: String,
    /// The container image [default: the template's, or else the chart's]
    #[arg(long)]
    pub image: Option<String>,
    /// A WorkspaceTemplate
    #[arg(long)]
    pub template: Option<String>,
    /// A git repository to clone into /workspace
    #[arg(long, value_name = "URL")]
    pub repo: Option<String>,
    /// The size of the volume [default: 10Gi]
    #[arg(long, conflicts_with = "ephemeral")]
    pub size: Option<String>,
    /// Use no volume: the files are lost with the pod
    #[arg(long)]
    pub ephemeral: bool,
    /// How long to wait for it
    #[arg(long, default_value = "10m", value_parser = parse_duration)]
    pub timeout: Duration,
}

#[derive(Args)]
pub struct ListArgs {
    /// Only this workspace
    pub workspace: Option<String>,
    /// In every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Keep showing changes
    #[arg(short, long)]
    pub watch: bool,
}

#[derive(Args)]
pub struct DeleteArgs {
    pub target: Target,
    /// Also delete the workspace's volume, with all its files
    #[arg(long)]
    pub volume: bool,
}

#[derive(Args)]
pub struct ExportArgs {
    pub workspace: String,
    /// A new or empty folder [default: WORKSPACE-records]
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Use a folder that is not empty, and replace the files that have the same names
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct CopyArgs {
    /// A local path, or WORKSPACE:PATH
    pub source: String,
    /// The other of the two. If it is a directory, the copy goes inside it
    pub destination: String,
}

#[derive(Args)]
pub struct ForwardArgs {
    pub workspace: String,
    /// PORT, LOCAL:REMOTE, or :REMOTE for any free local port
    #[arg(required = true)]
    pub ports: Vec<String>,
    /// The local address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    pub address: IpAddr,
}
