//! What a pod's first process holds, as the kernel counts it.

use std::fs::{self, DirEntry};

use serde_json::Value;

use super::container::first_process;

/// The unit of CPU times in `/proc`, which Linux keeps fixed.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub resident_mib: f64,
    pub peak_mib: f64,
    /// The same, without the pages of its program file.
    pub peak_data_mib: f64,
    pub cpu_seconds: f64,
    pub threads: u64,
    pub descriptors: usize,
    /// In its whole container, zombies included.
    pub processes: usize,
    /// How often any of its threads has gone to sleep.
    pub wake_ups: u64,
}

pub fn footprint(pod: &Value) -> Footprint {
    let folder = format!("/proc/{}", first_process(pod));
    let mib = |name| status_field(&folder, name) as f64 / 1024.0;
    let entries = |name| fs::read_dir(format!("{folder}/{name}")).unwrap().flatten();
    let is_process = |entry: &DirEntry| entry.file_name().to_string_lossy().parse::<u32>().is_ok();
    let wake_ups = |thread: DirEntry| status_field(&thread.path().to_string_lossy(), "voluntary_ctxt_switches");

    Footprint {
        resident_mib: mib("VmRSS"),
        peak_mib: mib("VmHWM"),
        peak_data_mib: mib("VmHWM") - mib("RssFile"),
        cpu_seconds: cpu_seconds(&folder),
        threads: status_field(&folder, "Threads"),
        descriptors: entries("fd").count(),
        processes: entries("root/proc").filter(is_process).count(),
        wake_ups: entries("task").map(wake_ups).sum(),
    }
}

/// A number from the `status` file in a folder of `/proc`, or 0 if the process or thread has ended.
pub fn status_field(folder: &str, name: &str) -> u64 {
    let status = fs::read_to_string(format!("{folder}/status")).unwrap_or_default();
    let Some(value) = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')) else { return 0 };
    value.split_whitespace().next().unwrap().parse().unwrap()
}

fn cpu_seconds(folder: &str) -> f64 {
    let stat = fs::read_to_string(format!("{folder}/stat")).unwrap();
    // The program's name is in parentheses, and may contain spaces.
    let (_, after_name) = stat.rsplit_once(") ").unwrap();
    let fields: Vec<_> = after_name.split(' ').collect();

    let user_ticks: f64 = fields[11].parse().unwrap();
    let system_ticks: f64 = fields[12].parse().unwrap();
    (user_ticks + system_ticks) / TICKS_PER_SECOND
}
