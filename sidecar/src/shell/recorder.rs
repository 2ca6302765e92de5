//! Copies a session's output from its ring to a recording. It follows behind, so a slow disk delays nobody.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::attach::Size;
use tokio::sync::watch;
use tokio::time::timeout;

use super::cast::{self, Event, Opening, SEGMENT, Writer};
use super::{Session, State};

/// The most output in one event.
const BATCH: u64 = 256 * 1024;
/// How far a segment may outgrow its size while the recorder catches up. The next can only begin at the ring's end.
const SLACK: u64 = 2 * 1024 * 1024;
/// How long it pauses after a failed write, as on a full volume.
const RETRY: Duration = Duration::from_secs(5);
const GAP: &str = "ptyard: output is missing here";

/// How far a recording has come, as an offset, once it has begun. It closes when the recording is complete.
pub type Progress = watch::Receiver<Option<u64>>;

/// `earlier` are the Shell's other sessions, newest first.
pub fn start(session: Arc<Session>, folder: PathBuf, earlier: Vec<String>) -> Progress {
    let (report, progress) = watch::channel(None);
    let size = session.lock().terminal.size();
    tokio::spawn(async move {
        let mut writer = Writer::new(folder.clone(), session.id.clone(), crate::now_ms());
        let Ok(opened) = crate::blocking(move || {
            cast::prune(&folder, &earlier);
            // If this fails, the first output tries again.
            let _ = writer.begin_segment(Duration::ZERO, Opening { size, redraw: None, seamless: true });
            Ok::<_, std::convert::Infallible>(writer)
        })
        .await;
        report.send_replace(Some(0));
        Recorder { offset: 0, size, broken: !opened.is_open() }.run(&session, opened, report).await;
    });
    progress
}

struct Recorder {
    offset: u64,
    size: Size,
    /// Whether the last write failed.
    broken: bool,
}

impl Recorder {
    async fn run(mut self, session: &Session, mut writer: Writer, report: watch::Sender<Option<u64>>) {
        let mut is_last_try = false;
        while let Some((events, opening)) = session.until(|state| self.next(state, &writer)).await {
            let at = session.started.elapsed();
            let Ok((returned, written)) = crate::blocking(move || {
                let written = writer.append(at, &events);
                let written = written.and_then(|()| opening.map_or(Ok(()), |it| writer.begin_segment(at, it)));
                Ok::<_, std::convert::Infallible>((writer, written))
            })
            .await;
            writer = returned;
            if let (Err(error), false) = (&written, self.broken) {
                eprintln!("cannot record session {}: {error}", session.id);
            }
            self.broken = written.is_err();
            report.send_replace(Some(self.offset));
            if self.broken && is_last_try {
                return;
            }
            is_last_try = self.broken && timeout(RETRY, session.ended()).await.is_ok();
        }
    }

    /// What to write next, once there is something; or nothing more, at the session's end.
    fn next(&mut self, state: &mut State, writer: &Writer) -> Option<Option<(Vec<Event>, Option<Opening>)>> {
        let (ring, size) = (state.terminal.ring(), state.terminal.size());
        let end = ring.whole_end().max(self.offset);
        if end == self.offset && size == self.size && !self.broken {
            return state.end.is_some().then_some(None);
        }
        let is_behind = end - self.offset > BATCH;
        let gap = self.broken || !ring.holds(self.offset) || (is_behind && writer.size >= SEGMENT + SLACK);
        let mut events = Vec::from_iter(gap.then_some(Event::Marker(GAP)));
        if std::mem::replace(&mut self.size, size) != size || gap {
            events.push(Event::Resize(size));
        }
        if !gap && end > self.offset {
            let mut bytes = ring.read(self.offset, end.min(self.offset + BATCH));
            bytes.truncate(bytes.len() - if is_behind { ptyard_terminal::utf8::unfinished(&bytes) } else { 0 });
            self.offset += bytes.len() as u64;
            events.push(Event::Output(String::from_utf8_lossy(&bytes).into()));
        }
        let rotates = !writer.is_open() || (writer.size >= SEGMENT && (gap || !is_behind));
        if !gap && !rotates {
            return Some(Some((events, None)));
        }
        let snapshot = state.terminal.snapshot();
        self.offset = self.offset.max(snapshot.offset);
        if rotates {
            return Some(Some((events, Some(Opening { size, redraw: Some(snapshot.data), seamless: !gap }))));
        }
        events.push(Event::Output(snapshot.data));
        Some(Some((events, None)))
    }
}
