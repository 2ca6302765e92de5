//! The kinds of fault, and their seeded order.

use std::time::Duration;

use fastrand::Rng;
use ptyard_tests::faults::Cut;

/// One of these and one fault in the workspaces' pods can strike at once.
#[derive(Debug, Clone, Copy)]
pub enum ControlFault {
    KillLeader,
    KillBothReplicas,
    /// The longest pauses outlast the leader's lease.
    PauseApiServer(Duration),
    UpgradeChart,
    IsolateArchive,
    FillArchive,
    Nothing,
}

#[derive(Debug, Clone, Copy)]
pub enum PodFault {
    /// The longest silent cuts outlast the link's patience.
    CutLinks(Cut, Duration),
    FillVolumes,
    FillVolumesAndKillContainer,
    FreezeVolume(Duration),
    KillContainer,
    DeletePod,
    EvictPods,
}

/// Every kind of fault once, in the order in which they strike.
pub struct Round {
    pub control: [ControlFault; 6],
    pub pods: [PodFault; 6],
}

impl Round {
    /// The first round is all that `make test` runs, and its faults are brief.
    pub fn draw(random: &mut Rng, number: u64) -> Self {
        let is_first = number == 0;
        let pause = Duration::from_secs(random.u64(3..=if is_first { 6 } else { 25 }));
        let outage = Duration::from_secs(random.u64(3..=if is_first { 6 } else { 35 }));
        let freeze = Duration::from_secs(random.u64(3..=if is_first { 6 } else { 35 }));
        let kill = if random.bool() { ControlFault::KillBothReplicas } else { ControlFault::KillLeader };
        let cut = if random.bool() { Cut::Reset } else { Cut::Silent };
        let fill =
            if !is_first && random.bool() { PodFault::FillVolumesAndKillContainer } else { PodFault::FillVolumes };

        let mut control = [
            kill,
            ControlFault::PauseApiServer(pause),
            ControlFault::UpgradeChart,
            ControlFault::IsolateArchive,
            ControlFault::FillArchive,
            ControlFault::Nothing,
        ];
        let mut pods = [
            PodFault::CutLinks(cut, outage),
            fill,
            PodFault::FreezeVolume(freeze),
            PodFault::KillContainer,
            PodFault::DeletePod,
            PodFault::EvictPods,
        ];
        random.shuffle(&mut control);
        random.shuffle(&mut pods);
        Self { control, pods }
    }
}
