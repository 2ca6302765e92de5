//! A client that follows a conversation's history.

use ptyard_protocol::agent::{Entry, Event};
use ptyard_protocol::routes::{Operation, Target};

use super::client::Client;
use super::events::Events;

pub struct Follower {
    /// What it has read so far.
    pub entries: Vec<Entry>,
    events: Events,
}

impl Follower {
    pub async fn open(client: &Client, uid: &str) -> Self {
        let path = Target::from(Operation::ConversationHistory).sidecar_path(uid);
        Self { entries: Vec::new(), events: Events::open(client, &format!("{path}?follow=true")).await }
    }

    /// Reads until it has an entry like this.
    pub async fn until(&mut self, is_wanted: impl Fn(&Event) -> bool) {
        while !self.entries.iter().any(|entry| is_wanted(&entry.event)) {
            self.entries.push(self.events.next().await);
        }
    }

    pub async fn until_end_of(&mut self, id: &str) {
        self.until(|event| matches!(event, Event::TurnEnded { turn, .. } if turn == id)).await;
    }
}
