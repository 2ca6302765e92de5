//! Flow control between a fast program and viewers of any speed. Time is an argument, never read here.
//!
//! Each `Viewer` has a [`Pace`], which says how long the program waits for it, and a [`Window`], which says how much
//! it may be sent. The session's [`SharedPatience`] bounds the waiting for all of them together.

use std::collections::VecDeque;
use std::time::Duration;

use ptyard_terminal::Ring;
use tokio::time::Instant;

/// A viewer that takes at least this many bytes a second earns as much waiting as it needs.
const HEALTHY_RATE: f64 = 2_000_000.0;
/// The longest that a viewer which has stopped reading can hold up the program, once.
const PATIENCE: Duration = Duration::from_secs(1);
/// The longest that all viewers together can. One that stalls leaves the others as much as they would have alone.
const SHARED_PATIENCE: Duration = PATIENCE.saturating_mul(2);
/// A viewer that fell behind the ring is not waited for during this long.
const PROBATION: Duration = Duration::from_secs(10);
/// Room in the ring for what is read between two looks at the viewers.
const HEADROOM: u64 = 256 * 1024;

/// How far one viewer has come, and how long the PTY may still wait for it.
pub struct Pace {
    offset: u64,
    credit: Duration,
    probation_until: Option<Instant>,
}

impl Pace {
    pub fn new(offset: u64) -> Self {
        Self { offset, credit: PATIENCE, probation_until: None }
    }

    /// The next byte that the viewer needs.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// How long to wait, if the ring is about to forget bytes that this viewer needs.
    pub fn patience(&self, ring: &Ring) -> Option<Duration> {
        // A squeezed ring is sure to keep only a quarter of its limit.
        let is_squeezed = ring.limit() < ring.capacity();
        let safe_backlog = if is_squeezed { ring.limit() as u64 / 4 } else { ring.capacity() as u64 - HEADROOM };
        let at_risk = ring.holds(self.offset) && ring.end() - self.offset > safe_backlog;
        (at_risk && !self.credit.is_zero()).then_some(self.credit)
    }

    pub fn waited(&mut self, ring: &Ring, time: Duration) {
        if self.patience(ring).is_some() {
            self.credit = self.credit.saturating_sub(time);
        }
    }

    pub fn sent(&mut self, bytes: usize, now: Instant) {
        self.offset += bytes as u64;
        if self.probation_until.is_none_or(|until| now >= until) {
            self.credit = (self.credit + waiting_earned_by(bytes as u64)).min(PATIENCE);
        }
    }

    /// The viewer was moved ahead by a snapshot.
    pub fn skipped(&mut self, offset: u64, now: Instant) {
        *self = Self { offset, credit: Duration::ZERO, probation_until: Some(now + PROBATION) };
    }
}

/// How long the program may still wait for anyone. Without it, viewers that stall one after another would each hold it
/// up, and so would one that keeps reconnecting.
///
/// Output earns it at the rate of the slowest healthy viewer. That viewer reads during every wait, whoever it is for, so
/// it keeps up unless it pauses just when others have used everything.
#[derive(Default)]
pub struct SharedPatience {
    spent: Duration,
    /// The end of the output when `spent` was last worked out.
    offset: u64,
}

impl SharedPatience {
    pub fn left(&self, ring: &Ring) -> Duration {
        SHARED_PATIENCE - self.spent_by_now(ring)
    }

    pub fn waited(&mut self, ring: &Ring, time: Duration) {
        self.spent = (self.spent_by_now(ring) + time).min(SHARED_PATIENCE);
        self.offset = ring.end();
    }

    fn spent_by_now(&self, ring: &Ring) -> Duration {
        self.spent.saturating_sub(waiting_earned_by(ring.end() - self.offset))
    }
}

fn waiting_earned_by(bytes: u64) -> Duration {
    Duration::from_secs_f64(bytes as f64 / HEALTHY_RATE)
}

const SMALLEST_WINDOW: u64 = 64 * 1024;
const LARGEST_WINDOW: u64 = 1024 * 1024;
/// The window shrinks when output waits longer than this on its way to the viewer.
const QUEUE_DELAY: Duration = Duration::from_millis(250);
/// A client that has answered no ping by now never will, and is left to TCP.
const FIRST_PONG: Duration = Duration::from_secs(2);
/// Further pings still acknowledge output, but are not timed.
const TIMED_PINGS: usize = 64;

/// Bounds the output that is on its way to one viewer.
///
/// The sockets of two proxies can hold megabytes, which a slow viewer would have to read before it saw the effect
/// of its Ctrl-C. Every WebSocket client answers pings, so they serve as acknowledgements from end to end.
pub struct Window {
    size: u64,
    sent: u64,
    acknowledged: u64,
    unanswered: VecDeque<Ping>,
    sent_at_last_ping: u64,
    /// `None` until the first pong.
    fastest_round_trip: Option<Duration>,
    opened: Instant,
}

struct Ping {
    /// How much had been sent before it.
    sent: u64,
    at: Instant,
}

impl Window {
    pub fn new(now: Instant) -> Self {
        Self {
            size: 2 * SMALLEST_WINDOW,
            sent: 0,
            acknowledged: 0,
            unanswered: VecDeque::new(),
            sent_at_last_ping: 0,
            fastest_round_trip: None,
            opened: now,
        }
    }

    /// When the window stops limiting a client that has not answered yet. `None` once it has.
    pub fn first_pong_deadline(&self) -> Option<Instant> {
        self.fastest_round_trip.is_none().then_some(self.opened + FIRST_PONG)
    }

    /// How many more bytes may go now.
    pub fn room(&self, now: Instant) -> u64 {
        match self.first_pong_deadline() {
            Some(deadline) if now >= deadline => LARGEST_WINDOW,
            _ => self.size.saturating_sub(self.sent - self.acknowledged),
        }
    }

    /// Whether the viewer would take seconds to read `backlog`.
    pub fn is_swamped_by(&self, backlog: u64) -> bool {
        self.size < LARGEST_WINDOW && backlog > 2 * self.size
    }

    /// Counts bytes, and says whether a ping should follow them.
    pub fn sent(&mut self, bytes: usize) -> bool {
        self.sent += bytes as u64;
        self.sent - self.sent_at_last_ping >= self.size / 4
    }

    /// The payload of a ping that goes now.
    pub fn ping(&mut self, now: Instant) -> [u8; 8] {
        if self.unanswered.len() < TIMED_PINGS {
            self.unanswered.push_back(Ping { sent: self.sent, at: now });
        }
        self.sent_at_last_ping = self.sent;
        self.sent.to_be_bytes()
    }

    /// Ignores a payload that no ping of ours can have had.
    pub fn pong(&mut self, payload: &[u8], now: Instant) {
        let Ok(payload) = payload.try_into() else { return };
        let received = u64::from_be_bytes(payload);
        if received > self.sent {
            return;
        }

        let newly_acknowledged = received.saturating_sub(self.acknowledged);
        self.acknowledged += newly_acknowledged;

        // A client may answer only the latest of several pings.
        let answered = self.unanswered.iter().take_while(|ping| ping.sent <= received).count();
        let Some(latest) = self.unanswered.drain(..answered).next_back() else { return };
        let round_trip = now - latest.at;
        let fastest = self.fastest_round_trip.unwrap_or(round_trip).min(round_trip);
        self.fastest_round_trip = Some(fastest);

        let size = if round_trip > fastest + QUEUE_DELAY { self.size * 3 / 4 } else { self.size + newly_acknowledged };
        self.size = size.clamp(SMALLEST_WINDOW, LARGEST_WINDOW);
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;
    use ptyard_protocol::limits;
    use ptyard_terminal::Terminal;

    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn the_pty_waits_for_a_fast_viewer_and_gives_up_on_a_stalled_one() {
        let mut terminal = Terminal::new(Size::default());
        terminal.print(&vec![b'x'; limits::RING - 1000], &mut Vec::new());
        let ring = terminal.ring();
        let now = Instant::now();
        assert_eq!(Pace::new(ring.end() - 1000).patience(ring), None);

        let mut fast = Pace::new(0);
        let mut stalled = Pace::new(0);
        for _ in 0..3 {
            fast.waited(ring, 10 * MS);
            fast.sent(40_000, now);
            stalled.waited(ring, 400 * MS);
        }
        assert_eq!(fast.patience(ring), Some(PATIENCE));
        assert_eq!(stalled.patience(ring), None);

        stalled.skipped(0, now);
        stalled.sent(40_000, now + PROBATION / 2);
        assert_eq!(stalled.patience(ring), None);
    }

    /// The window that a viewer ends up with when it reads `rate` bytes a second.
    fn settled_window(rate: f64) -> u64 {
        let mut now = Instant::now();
        let mut window = Window::new(now);
        let first = window.ping(now);
        window.pong(&first, now + MS);

        // For each frame on its way, the ping that follows it, if one does.
        let mut in_flight = VecDeque::new();
        for _ in 0..2000 {
            while window.room(now) > 0 {
                let ping = if window.sent(8192) { Some(window.ping(now)) } else { None };
                in_flight.push_back(ping);
            }
            now += Duration::from_secs_f64(8192.0 / rate);
            if let Some(Some(payload)) = in_flight.pop_front() {
                window.pong(&payload, now);
            }
        }
        window.size
    }

    #[test]
    fn the_window_fits_the_viewers_speed() {
        assert_eq!(settled_window(100e3), SMALLEST_WINDOW);
        assert_eq!(settled_window(50e6), LARGEST_WINDOW);
    }

    #[test]
    fn a_made_up_pong_opens_no_room() {
        let now = Instant::now();
        let mut window = Window::new(now);
        window.sent(2 * SMALLEST_WINDOW as usize);

        window.pong(b"hello", now);
        window.pong(&u64::MAX.to_be_bytes(), now);
        assert_eq!(window.room(now), 0);
    }
}
