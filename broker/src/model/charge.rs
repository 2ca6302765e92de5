//! Counts one call, from just before it is sent. Whatever ends it, dropping this settles the account.
//!
//! The provider's count is charged before the piece that has it is passed on, so the caller's next call meets it.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use ptyard_protocol::broker::{Price, Usage};
use tokio::sync::OwnedSemaphorePermit;

use super::events::Events;
use super::meter::Meter;
use super::policy;
use crate::answer::Observer;
use crate::call::Call;
use crate::limits;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// Not events: one JSON value.
    Whole,
    Events,
    /// The broker has asked for the usage, and a caller that has not may fail on a chunk with no choices.
    EventsLessUsage,
}

pub struct Charge {
    call: Arc<Call>,
    provider: String,
    price: Option<Price>,
    /// Nothing once the call is known to be free.
    meter: Option<Meter>,
    framing: Framing,
    /// With `Framing::Whole`, it holds all that has come.
    events: Events,
    charged: Usage,
    _in_flight: OwnedSemaphorePermit,
}

impl Charge {
    pub fn new(
        call: Arc<Call>,
        provider: String,
        price: Option<Price>,
        meter: Meter,
        in_flight: OwnedSemaphorePermit,
    ) -> Self {
        Self {
            call,
            provider,
            price,
            meter: Some(meter),
            framing: Framing::Whole,
            events: Events::default(),
            charged: Usage::default(),
            _in_flight: in_flight,
        }
    }

    /// The provider has refused the call, or never got it.
    pub fn waive(mut self) {
        self.meter = None;
    }

    pub fn answer_began(&mut self, framing: Framing) {
        self.framing = framing;
    }

    /// For an answer that the caller has read whole.
    pub fn answered(mut self, body: &[u8]) {
        if let Some(meter) = &mut self.meter {
            meter.read_whole(body);
        }
    }

    /// Gives the events that are to be passed on.
    fn read_events(&mut self) -> Vec<Bytes> {
        let mut kept = Vec::new();
        while let Some(event) = self.events.next_event() {
            if !self.meter.as_mut().is_some_and(|meter| meter.read_event(&Events::data(&event))) {
                kept.push(event);
            }
        }

        if let Some(exact) = self.meter.as_ref().and_then(Meter::exact) {
            self.charge_up_to(exact);
        }
        kept
    }

    /// Gives what had not been read yet.
    fn settle(&mut self) -> Bytes {
        let rest = self.events.take_rest();
        let Some(mut meter) = self.meter.take() else { return rest };
        match self.framing {
            Framing::Whole => meter.read_whole(&rest),
            Framing::Events | Framing::EventsLessUsage => _ = meter.read_event(&Events::data(&rest)),
        }

        self.charge_up_to(meter.total(self.call.began.elapsed()));
        rest
    }

    fn charge_up_to(&mut self, mut usage: Usage) {
        usage.cost = self.price.map(|price| policy::cost(&usage, &price)).unwrap_or_default();
        let more = usage.minus(self.charged);
        if more == Usage::default() {
            return;
        }

        self.charged = self.charged.plus(more);
        self.call.broker.charge(&self.call.pod, &self.provider, more);
        self.call.note(|entry| entry.usage = Some(self.charged));
    }
}

impl Observer for Charge {
    fn piece(&mut self, piece: Bytes) -> io::Result<Bytes> {
        self.events.push(&piece);
        let passed_on = match self.framing {
            Framing::Whole => piece,
            Framing::Events => {
                self.read_events();
                piece
            }
            Framing::EventsLessUsage => self.read_events().concat().into(),
        };

        if self.events.pending_bytes() > limits::MODEL_ANSWER {
            return Err(io::Error::other("the answer is too large to be counted"));
        }
        Ok(passed_on)
    }

    fn end(&mut self) -> Bytes {
        let rest = self.settle();
        if self.framing == Framing::EventsLessUsage { rest } else { Bytes::new() }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.settle();
    }
}
