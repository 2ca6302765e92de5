//! Bounds the pulls under way. The operator takes a slot before each.

use super::inventory::Inventory;
use super::places::{Place, Places};

const BACKGROUND: usize = 8;
const BACKGROUND_PER_NAMESPACE: usize = 4;
const STOPPING: usize = 32;
const STOPPING_PER_NAMESPACE: usize = 16;

/// A pod waits for its last pull, so those never queue behind the others.
pub struct Slots {
    background: Places,
    stopping: Places,
}

impl Default for Slots {
    fn default() -> Self {
        Self {
            background: Places::new(BACKGROUND, BACKGROUND_PER_NAMESPACE),
            stopping: Places::new(STOPPING, STOPPING_PER_NAMESPACE),
        }
    }
}

impl Slots {
    /// Waits for a slot, which is held until the result is dropped.
    pub async fn take(&self, inventory: &Inventory) -> Place {
        let slots = if inventory.stopping { &self.stopping } else { &self.background };
        slots.take(&inventory.workspace.namespace).await
    }
}
