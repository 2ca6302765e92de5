//! Tells a story again for every write in it, and every way that a write can go wrong.

use super::simulated_environment::Fault;
use super::world::World;

const FAULTS: [Fault; 4] = [Fault::CrashBefore, Fault::CrashAfter, Fault::LostRequest, Fault::LostAnswer];

/// The fault strikes during `story`, which also checks the end.
pub fn at_every_write(prepare: impl Fn() -> World, story: impl Fn(&mut World)) {
    for fault in FAULTS {
        for writes in 0.. {
            // The test harness shows this only on failure, and the last line then names the case.
            println!("{fault:?} after {writes} writes");
            let mut world = prepare();
            world.plan_fault(fault, writes);
            story(&mut world);

            if world.process().planned.is_some() {
                assert!(writes > 0, "the story has no write");
                break;
            }
        }
    }
}
