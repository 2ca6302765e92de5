//! What must hold whatever an agent writes, and whatever is in a conversation's folder.

use std::sync::Arc;

use ptyard_protocol::agent::{Event, Turn};
use ptyard_protocol::link::Converse;

use super::Bridge;
use super::conversation::Conversation;
use super::rpc::{self, Message};
use crate::Host;
use crate::files::Root;

fn open(host: &Arc<Host>) -> Bridge {
    Bridge::open(host.clone(), Arc::new(Root::open(&host.paths.state).expect("the folder exists")))
}

/// The `seq` of every entry that a reader gets.
async fn history(conversation: &Conversation) -> std::io::Result<Vec<u64>> {
    let (mut reader, mut all) = (conversation.reader(0), Vec::new());
    while let entries @ [_, ..] = &reader.read(100).await?[..] {
        all.extend(entries.iter().map(|entry| entry.seq));
    }
    Ok(all)
}

pub async fn lines(host: Arc<Host>, data: &[u8]) {
    let bridge = open(&host);
    bridge.converse(Converse { uid: "a".into(), ..Converse::default() });
    let conversation = bridge.conversation("a").expect("it was just made");
    for line in data.split(|byte| *byte == b'\n') {
        match Message::from_line(line) {
            Some(Message::Notification { params, .. }) => conversation.update(params),
            Some(Message::Request { params, .. }) => conversation.ask(params, None, Box::new(drop)),
            Some(Message::Response { outcome: Err(error), .. }) => drop(rpc::describe(&error)),
            _ => {}
        }
    }
    let written = conversation.lock().history.last();
    assert_eq!(history(&conversation).await.ok(), Some(Vec::from_iter(1..=written)), "an entry cannot be read back");
    assert!(conversation.final_message(&Turn::default()).await.is_ok());
}

pub async fn stored(host: Arc<Host>) {
    let bridge = open(&host);
    let conversations: Vec<_> = bridge.conversations.lock().values().cloned().collect();
    for conversation in conversations {
        let appended = conversation.log(&mut conversation.lock(), Event::Notice { text: String::new() });
        if let (Ok(seq), Ok(all)) = (appended, history(&conversation).await) {
            assert_eq!(all.last(), Some(&seq), "a new entry is hidden from readers");
        }
        conversation.status();
    }
}
