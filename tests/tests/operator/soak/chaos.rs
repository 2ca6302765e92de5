//! Carries the faults out. The sleeps here are the faults' own lengths; no check depends on them.

use std::fs::File;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::future::join_all;
use ptyard_tests::faults::{Disk, Eviction};
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::round::{ControlFault, PodFault, Round};
use super::workload::{Activity, Counter, EVICTION_GRACE, Workload};
use crate::installation::{install, settled};

const FILLER: &str = "/workspace/filler";
/// What must come back while the volume is frozen: about a second of typing, and more output than a ring holds.
const LINES_TYPED: u64 = 100;
const LINES_WATCHED: u64 = 11_000;

pub struct Chaos<'a> {
    /// Its link is cut, its volume filled and frozen, and it must lose nothing.
    pub steady: &'a Workload<'a>,
    /// Its link is cut and its volume filled, and its container and pod are killed too.
    pub shaken: &'a Workload<'a>,
    /// The volume of `steady`.
    pub disk: &'a Disk,
    /// The chart's values.
    pub values: &'a Value,
}

impl Chaos<'_> {
    pub async fn strike(&self, seed: u64, rounds: u64) {
        let mut random = Rng::with_seed(seed);
        let began = Instant::now();
        self.recovered().await;

        for number in 0..rounds {
            let round = Round::draw(&mut random, number);
            for (control_fault, pod_fault) in round.control.into_iter().zip(round.pods) {
                println!("{:4} s: {pod_fault:?}, {control_fault:?}", began.elapsed().as_secs());
                let pod_delay = Duration::from_millis(random.u64(0..1500));
                let control_delay = Duration::from_millis(random.u64(0..1500));
                tokio::join!(
                    self.strike_pods(pod_fault, pod_delay),
                    self.strike_control(control_fault, control_delay, number)
                );

                settled().await;
                self.recovered().await;
            }
        }
    }

    async fn recovered(&self) {
        tokio::join!(self.steady.recovered(), self.shaken.recovered());
    }

    /// Shows that work goes on during a fault in the archive.
    async fn work_goes_on(&self) {
        for activity in [Activity::Typing, Activity::Runs, Activity::Prompts, Activity::Jobs] {
            self.steady.goes_on(activity, 1).await;
        }
    }

    async fn strike_control(&self, fault: ControlFault, delay: Duration, round: u64) {
        sleep(delay).await;
        match fault {
            ControlFault::KillLeader => faults::kill(&settled().await).await,
            ControlFault::KillBothReplicas => {
                join_all(faults::operators().await.iter().map(faults::kill)).await;
            }
            ControlFault::PauseApiServer(length) => {
                let _paused = PausedApiServer::new().await;
                sleep(length).await;
            }
            ControlFault::UpgradeChart => {
                install(self.values, json!({"gateway": {"maxCallsPerUser": 3000 + round}})).await;
            }
            ControlFault::IsolateArchive => self.isolate_archive().await,
            ControlFault::FillArchive => self.fill_archive().await,
            ControlFault::Nothing => {}
        }
    }

    async fn strike_pods(&self, fault: PodFault, delay: Duration) {
        sleep(delay).await;
        match fault {
            PodFault::CutLinks(cut, length) => {
                let pods = self.pods().await;
                join_all(pods.iter().map(|pod| faults::cut_link(pod, cut))).await;
                sleep(length).await;
                join_all(pods.iter().map(faults::mend_link)).await;
            }
            PodFault::FillVolumes => {
                tokio::join!(fill(self.steady), fill(self.shaken));
                self.remove_fillers().await;
            }
            PodFault::FillVolumesAndKillContainer => {
                tokio::join!(fill(self.steady), fill(self.shaken));
                self.end_shaken(faults::kill).await;
                self.remove_fillers().await;
            }
            PodFault::FreezeVolume(length) => self.freeze_volume(length).await,
            PodFault::EvictPods => self.evict_pods().await,
            PodFault::KillContainer => self.end_shaken(faults::kill).await,
            PodFault::DeletePod => {
                let ns = self.shaken.ns;
                self.end_shaken(async |pod| ns.delete("Pod", pod["metadata"]["name"].as_str().unwrap()).await).await;
            }
        }
    }

    /// Keeps the archive out of reach until a workspace's status says so.
    async fn isolate_archive(&self) {
        let Workload { ns, name, .. } = self.steady;
        faults::isolate(&archive::pod().await).await;
        ns.not_archived(name, "ArchiveDown").await;
        self.work_goes_on().await;

        archive::replace_pod().await;
        ns.collecting(name).await;
    }

    /// Keeps the archive's volume full until a workspace's status says so.
    async fn fill_archive(&self) {
        let Workload { ns, name, .. } = self.steady;
        let path = faults::path_in(&archive::pod().await, &format!("{}/filler", archive::FOLDER));
        let mut filler = File::create(&path).unwrap();

        eventually_true("the archive to be reported as full", async || {
            write_until_full(&mut filler);
            condition(&ns.get("Workspace", name).await, "Archived")["reason"] == "ArchiveFull"
        })
        .await;
        self.work_goes_on().await;

        drop(filler);
        std::fs::remove_file(path).unwrap();
        ns.collecting(name).await;
    }

    /// Terminals must go on while no write to the volume ends.
    async fn freeze_volume(&self, length: Duration) {
        let path = faults::path_in(&self.steady.pod().await, "/workspace/probe");
        let freeze = self.disk.freeze().await;
        let write = tokio::spawn(tokio::fs::write(path, "slow"));

        tokio::join!(
            sleep(length),
            self.steady.goes_on(Activity::Typing, LINES_TYPED),
            self.steady.goes_on(Activity::Watching, LINES_WATCHED)
        );
        assert!(!write.is_finished(), "the frozen volume took a write");

        freeze.thaw().await;
        write.await.unwrap().unwrap();
    }

    /// Both are always busy, so a drain gets neither, until the grace of one has passed.
    async fn evict_pods(&self) {
        for pod in self.pods().await {
            let is_protected = async || faults::rehearse_eviction(&pod).await == Eviction::HeldBack;
            eventually_true("a busy pod to be protected", is_protected).await;
        }
        assert_eq!(faults::evict(&self.steady.pod().await).await, Eviction::HeldBack);

        let Workload { ns, name, .. } = self.shaken;
        ns.patch("Workspace", name, json!({"spec": {"evictionGrace": "1s"}})).await;
        self.end_shaken(async |pod| {
            eventually_true("the grace to pass", async || faults::evict(pod).await == Eviction::Granted).await;
        })
        .await;
        ns.patch("Workspace", name, json!({"spec": {"evictionGrace": EVICTION_GRACE}})).await;
    }

    async fn pods(&self) -> [Value; 2] {
        [self.steady.pod().await, self.shaken.pod().await]
    }

    /// Ends the sidecar in some way, and returns once another is ready.
    async fn end_shaken(&self, end: impl AsyncFnOnce(&Value)) {
        let Workload { ns, name, .. } = self.shaken;
        let pod = self.shaken.pod().await;
        let before = ns.status("Workspace", name).await;

        self.shaken.note_death();
        end(&pod).await;
        ns.rebooted(name, &before["bootId"]).await;
    }

    async fn remove_fillers(&self) {
        for pod in self.pods().await {
            std::fs::remove_file(faults::path_in(&pod, FILLER)).unwrap();
        }
    }
}

/// Keeps the volume full until a client has been refused for that.
async fn fill(workload: &Workload<'_>) {
    let path = faults::path_in(&workload.pod().await, FILLER);
    let refusals = workload.count(Counter::Refused(507));
    workload.endings.borrow_mut().begin_risk();
    let mut filler = File::create(path).unwrap();

    eventually_true("a call to find the volume full", async || {
        write_until_full(&mut filler);
        workload.count(Counter::Refused(507)) > refusals
    })
    .await;
}

fn write_until_full(filler: &mut File) {
    let error = std::io::copy(&mut std::io::repeat(0), filler).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
}

/// Lets the API server go on when it is dropped, also after a failure.
struct PausedApiServer;

impl PausedApiServer {
    async fn new() -> Self {
        let paused = Self;
        program(&repository("hack/cluster"), &["signal", "STOP", "kube-apiserver"], "").await.ok();
        paused
    }
}

impl Drop for PausedApiServer {
    fn drop(&mut self) {
        let arguments = ["signal", "CONT", "kube-apiserver"];
        let _ = std::process::Command::new(repository("hack/cluster")).args(arguments).status();
    }
}
