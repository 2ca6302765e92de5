//! What one workspace, or all together, may take of the broker. `docs/reference/limits.md` lists them.

use std::num::NonZeroU32;
use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Connections from all pods.
pub const CONNECTIONS: usize = 4096;
/// From one pod. Its sidecar keeps to 128, and some may still be closing.
pub const POD_CONNECTIONS: usize = 160;
/// From one address, that have not shown a token yet.
pub const STRANGERS: usize = 160;
/// How long a connection may take to show one.
pub const STRANGER_TIME: Duration = Duration::from_secs(15);
/// A sidecar can have its token a moment before the broker has.
pub const GRANT_WAIT: Duration = Duration::from_secs(5);
/// How long a kept connection may wait for its next request.
pub const IDLE: Duration = Duration::from_secs(120);
/// What one connection buffers, which is also the longest head of a request.
pub const BUFFER: usize = 128 * KIB;

/// A pod's calls beyond this rate are slowed down.
pub const CALLS_PER_SECOND: NonZeroU32 = NonZeroU32::new(100).unwrap();
pub const CALL_BURST: NonZeroU32 = NonZeroU32::new(500).unwrap();
/// A pod's model calls in flight, and so how many can overshoot a budget.
pub const MODEL_CALLS: usize = 16;
/// Names that are being looked up for one pod. Each takes a thread, and further ones wait.
pub const LOOKUPS: usize = 4;
/// Refused hosts that one pod gets Events for.
pub const REFUSED_HOSTS: usize = 32;

/// A model call's body, which is read whole.
pub const MODEL_REQUEST: usize = 32 * MIB;
/// An answer that is not streamed, or one event of a stream.
pub const MODEL_ANSWER: usize = 32 * MIB;
/// Request bodies that are held for one pod, and for all.
pub const POD_HELD_BYTES: usize = 64 * MIB;
pub const HELD_BYTES: usize = 192 * MIB;
/// How long a body that is read whole may take to arrive.
pub const BODY_TIME: Duration = Duration::from_secs(60);
/// The ref commands of a push, which is about a thousand refs, and an LFS request that is not an upload.
pub const GIT_CONTROL: usize = 128 * KIB;
/// Objects in one LFS batch, of which git-lfs asks for 100, and the server's answer to that.
pub const LFS_OBJECTS: usize = 256;
pub const LFS_ANSWER: usize = MIB;
/// A body that is passed on as it comes: a push, an LFS object, a plain HTTP request.
pub const UPLOAD: usize = 4096 * MIB;

/// One answer of a forge's API, and how many pages of open pull requests are searched.
pub const FORGE_ANSWER: usize = 8 * MIB;
pub const FORGE_PAGES: usize = 200;
/// How long a forge may take to begin its answer, and again to end it.
pub const FORGE_TIME: Duration = Duration::from_secs(60);
/// The pause between two tries at a pull request doubles, from the first to the longest.
pub const FORGE_FIRST_PAUSE: Duration = Duration::from_millis(500);
pub const FORGE_LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The longest wait that a forge can ask for.
pub const FORGE_LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long a server may be silent within its answer, and a provider before it.
pub const SILENCE: Duration = Duration::from_secs(15 * 60);
/// How long any other server may take to begin its answer, which includes the upload.
pub const UPLOAD_TIME: Duration = Duration::from_secs(3600);
/// How long calls may go on once the broker has been told to stop. Its pod has 30 s.
pub const DRAIN: Duration = Duration::from_secs(20);
