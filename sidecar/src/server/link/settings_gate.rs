//! Makes settings take effect before the orders that depend on them, in whatever order a link delivers the two.
//!
//! A process gets its environment and its policy when it starts, and it starts only once. What the sidecar knew before
//! a link opened may be nothing, a warm pool's settings, or the workspace's from before an edit. So each link has a
//! gate, which holds that link's orders until the same link has brought the workspace's settings. Orders that are
//! still held when their link ends go with it.

use ptyard_protocol::limits;
use ptyard_protocol::link::{Order, Settings};

/// The size of the frames that may wait for settings, together.
const HELD_BYTES: usize = limits::ORDER;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("more than {HELD_BYTES} bytes of orders came before the settings")]
pub struct TooManyOrders;

/// What the sidecar was given on earlier links.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EarlierSettings {
    NoneOrPool,
    Workspace,
}

pub struct SettingsGate {
    earlier: EarlierSettings,
    is_open: bool,
    held: Vec<Order>,
    held_bytes: usize,
}

impl SettingsGate {
    pub fn new(earlier: EarlierSettings) -> Self {
        Self { earlier, is_open: false, held: Vec::new(), held_bytes: 0 }
    }

    /// Takes the link's next order, which came in a frame of this size. Returns those to carry out now, in order.
    pub fn receive(&mut self, order: Order, frame_bytes: usize) -> Result<Vec<Order>, TooManyOrders> {
        match order {
            Order::Configure(settings) if settings.provision.pool => Ok(self.receive_pool_settings(settings)),
            Order::Configure(settings) => Ok(self.receive_workspace_settings(settings)),
            // A pod that waits in a pool needs certificates too, and winding down depends on no setting.
            Order::Renew { .. } | Order::WindDown | Order::Unknown => Ok(vec![order]),
            _ if self.is_open => Ok(vec![order]),
            _ => {
                self.held_bytes += frame_bytes;
                if self.held_bytes > HELD_BYTES {
                    return Err(TooManyOrders);
                }
                self.held.push(order);
                Ok(Vec::new())
            }
        }
    }

    /// A pod never goes back to its pool, so a pool's settings that come after a workspace's are late.
    fn receive_pool_settings(&self, settings: Settings) -> Vec<Order> {
        let is_claimed = self.is_open || self.earlier == EarlierSettings::Workspace;
        if is_claimed { Vec::new() } else { vec![Order::Configure(settings)] }
    }

    fn receive_workspace_settings(&mut self, settings: Settings) -> Vec<Order> {
        self.is_open = true;
        let mut ready = std::mem::take(&mut self.held);
        ready.insert(0, Order::Configure(settings));
        ready
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::link::{Provision, Start};

    use super::EarlierSettings::{NoneOrPool, Workspace};
    use super::*;

    fn order(name: &str) -> Order {
        let configure = |provision| Order::Configure(Settings { provision, ..Settings::default() });
        match name {
            "settings" => configure(Provision { revision: "1".into(), ..Provision::default() }),
            "pool" => configure(Provision { revision: "1".into(), pool: true, ..Provision::default() }),
            "stand-in" => configure(Provision::default()),
            "start" => Order::Start(Start::default()),
            "forget" => Order::Forget { uid: String::new() },
            "wind-down" => Order::WindDown,
            "renew" => Order::Renew { identity: String::new() },
            _ => panic!("there is no order {name:?}"),
        }
    }

    #[test]
    fn orders_wait_for_the_workspaces_settings_on_their_own_link() {
        for (earlier, received, expected) in [
            (NoneOrPool, "settings start", "settings start"),
            (NoneOrPool, "start forget settings", "settings start forget"),
            (NoneOrPool, "start settings settings", "settings start settings"),
            (NoneOrPool, "start renew pool", "renew pool"),
            (NoneOrPool, "pool start settings pool", "pool settings start"),
            (NoneOrPool, "start stand-in", "stand-in start"),
            (NoneOrPool, "settings stand-in", "settings stand-in"),
            (NoneOrPool, "start wind-down", "wind-down"),
            (Workspace, "start", ""),
            (Workspace, "start pool", ""),
            (Workspace, "start settings", "settings start"),
            (Workspace, "start stand-in", "stand-in start"),
        ] {
            let mut gate = SettingsGate::new(earlier);
            let mut carried_out = Vec::new();
            for name in received.split_whitespace() {
                carried_out.extend(gate.receive(order(name), 1).unwrap());
            }

            let expected: Vec<_> = expected.split_whitespace().map(order).collect();
            assert_eq!(carried_out, expected, "for {received:?} after {earlier:?}");
        }
    }

    #[test]
    fn what_waits_is_limited() {
        let mut gate = SettingsGate::new(NoneOrPool);
        assert_eq!(gate.receive(order("start"), HELD_BYTES), Ok(Vec::new()));
        assert_eq!(gate.receive(order("start"), 1), Err(TooManyOrders));
    }
}
