//! The faults, and their seeded order. The sleeps here are the faults' own lengths; no check depends on them.

use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::future::join_all;
use ptyard_tests::faults::Cut;
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::workload::{Counter, Workload};
use crate::installation::{install, settled};

const FILLER: &str = "/workspace/filler";

/// One of these and one fault in the workspaces' pods can strike at once.
#[derive(Debug, Clone, Copy)]
enum ControlFault {
    KillLeader,
    KillBothReplicas,
    /// The longest pauses outlast the leader's lease.
    PauseApiServer(Duration),
    UpgradeChart,
    Nothing,
}

#[derive(Debug, Clone, Copy)]
enum PodFault {
    /// The longest silent cuts outlast the link's patience.
    CutLinks(Cut, Duration),
    FillVolumes,
    FillVolumesAndKillContainer,
    KillContainer,
    DeletePod,
}

/// Every kind of fault once, in the order in which they strike.
struct Round {
    control: [ControlFault; 4],
    pods: [PodFault; 4],
}

impl Round {
    /// The first round is all that `make test` runs, and its faults are brief.
    fn draw(random: &mut Rng, number: u64) -> Self {
        let is_first = number == 0;
        let pause = Duration::from_secs(random.u64(3..=if is_first { 6 } else { 25 }));
        let outage = Duration::from_secs(random.u64(3..=if is_first { 6 } else { 35 }));
        let kill = if random.bool() { ControlFault::KillBothReplicas } else { ControlFault::KillLeader };
        let cut = if random.bool() { Cut::Reset } else { Cut::Silent };
        let fill =
            if !is_first && random.bool() { PodFault::FillVolumesAndKillContainer } else { PodFault::FillVolumes };

        let mut control =
            [kill, ControlFault::PauseApiServer(pause), ControlFault::UpgradeChart, ControlFault::Nothing];
        let mut pods = [PodFault::CutLinks(cut, outage), fill, PodFault::KillContainer, PodFault::DeletePod];
        random.shuffle(&mut control);
        random.shuffle(&mut pods);
        Self { control, pods }
    }
}

pub struct Chaos<'a> {
    /// Its link is cut and its volume filled, and it must lose nothing.
    pub steady: &'a Workload<'a>,
    /// The same, and its container and pod are killed too.
    pub shaken: &'a Workload<'a>,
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
            PodFault::KillContainer => self.end_shaken(faults::kill).await,
            PodFault::DeletePod => {
                let ns = self.shaken.ns;
                self.end_shaken(async |pod| ns.delete("Pod", pod["metadata"]["name"].as_str().unwrap()).await).await;
            }
        }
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
    let mut filler = std::fs::File::create(path).unwrap();

    eventually_true("a call to find the volume full", async || {
        let error = std::io::copy(&mut std::io::repeat(0), &mut filler).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
        workload.count(Counter::Refused(507)) > refusals
    })
    .await;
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
