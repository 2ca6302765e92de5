//! A sidecar in a process of its own, for tests that measure its memory or take its descriptors.
//!
//! That process is this program again, running the same test, which becomes the sidecar at [`LoneSidecar::start`].

use std::io::{BufRead, BufReader, Read};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use ptyard_protocol::link::{Order, Settings};
use ptyard_sidecar::{Paths, Reaper};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use tokio::net::TcpListener;

use super::client::Client;
use super::link::Link;
use super::pod::Pod;

const ROOT_VARIABLE: &str = "PTYARD_TEST_POD";

/// Dropping it stops the sidecar.
pub struct LoneSidecar {
    /// For its folders and certificates. Its own sidecar is never given settings, and so does nothing.
    pub pod: Pod,
    address: SocketAddr,
    /// With its pipes, which stay open.
    child: Child,
}

impl LoneSidecar {
    /// It must be the first thing that a test does.
    pub async fn start() -> Self {
        if let Some(root) = env::var_os(ROOT_VARIABLE) {
            serve(root.into()).await;
            std::process::exit(0);
        }

        let pod = Pod::start();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
        command.env(ROOT_VARIABLE, pod.path("..")).stdin(Stdio::piped()).stdout(Stdio::piped());
        // The pod's reaper waits for it.
        let mut child = command.spawn().unwrap();

        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let address = lines.find_map(|line| line.unwrap().split_once("listening on ")?.1.parse().ok()).unwrap();
        Self { pod, address, child }
    }

    pub fn client(&self) -> Client {
        let authority = &self.pod.authority;
        Client::new(self.address, authority.connector(Some(&authority.operator_identity())))
    }

    pub async fn link_with(&self, settings: Settings) -> Link {
        let mut link = Link::open(&self.client()).await;
        link.send(Order::Configure(settings)).await;
        link
    }

    /// Its resident memory in bytes, from which [`Self::peak`] then counts.
    pub fn baseline(&self) -> usize {
        fs::write(format!("/proc/{}/clear_refs", self.child.id()), "5").unwrap();
        self.resident()
    }

    pub fn resident(&self) -> usize {
        self.status_bytes("VmRSS:")
    }

    pub fn peak(&self) -> usize {
        self.status_bytes("VmHWM:")
    }

    fn status_bytes(&self, field: &str) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        value.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024
    }

    /// Nothing gives it the usual limit again.
    pub fn limit_descriptors(&self, limit: Option<u64>) {
        let usual = getrlimit(Resource::Nofile);
        let limit = Rlimit { current: limit.or(usual.current), ..usual };
        prlimit(Pid::from_raw(self.child.id() as i32), Resource::Nofile, limit).unwrap();
    }
}

/// Returns once stdin has been closed.
async fn serve(root: PathBuf) {
    let root = root.canonicalize().unwrap();
    let paths = Paths {
        workspace: root.join("workspace"),
        home: root.join("home"),
        state: root.join("state"),
        run: root.join("run"),
        tls: root.join("tls"),
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    println!("listening on {}", listener.local_addr().unwrap());

    let (close, closed) = tokio::sync::oneshot::channel();
    thread::spawn(move || close.send(std::io::stdin().read(&mut [0]).is_ok()));
    let stop = async { closed.await.map(drop).unwrap() };
    ptyard_sidecar::run(paths, Reaper::start().unwrap(), listener, stop).await.unwrap();
}
