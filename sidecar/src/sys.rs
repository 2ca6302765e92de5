//! The project's only `unsafe` code: what a child does between fork and exec, borrowing the descriptor of a
//! `portable-pty` master, handing descriptors to the reactor, and tuning the allocator.
//!
//! The reaper starts every child with [`spawn`]. That must stay true, or [`without_forks`] protects nothing.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use parking_lot::Mutex;
use portable_pty::MasterPty;
use rustix::process::{self, Resource, Rlimit};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// Held during each fork. It is global because all threads of a process share their descriptors.
static FORK: Mutex<()> = Mutex::new(());

/// Starts a child that leads a session of its own and carries `tag` as its limit on file locks. With `terminal`, its
/// stdin becomes its controlling terminal.
pub fn spawn(command: &mut Command, tag: u64, terminal: bool) -> io::Result<Child> {
    let limit = Rlimit { current: Some(tag), ..process::getrlimit(Resource::Locks) };
    let prepare = move || {
        process::setsid()?;
        if terminal {
            process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        // Where the limit cannot be set, ancestry still finds most of the tree.
        let _ = process::setrlimit(Resource::Locks, limit);
        Ok(())
    };
    // SAFETY: the closure makes three plain system calls. It allocates nothing and takes no lock,
    // so it is safe in the child of a process with threads.
    unsafe { command.pre_exec(prepare) };

    let _forking = FORK.lock();
    command.spawn()
}

/// Runs `open` while no child can be started. It is for code that opens a descriptor and marks it close-on-exec in two
/// steps, since a child forked between them would keep the descriptor for life.
pub fn without_forks<T>(open: impl FnOnce() -> T) -> T {
    let _no_fork = FORK.lock();
    open()
}

/// Registers a non-blocking descriptor for readiness events.
pub fn watch(fd: OwnedFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: the descriptor must stay open and unchanged while it is registered, and the result owns it.
    Ok(unsafe { AsyncFd::register_with_interest(fd, interest) }?)
}

/// Makes glibc give memory back. Left alone, it keeps a heap for each thread, and stops unmapping large blocks once it
/// has seen one freed.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    for (parameter, value) in
        [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 256 * 1024), (libc::M_TRIM_THRESHOLD, 1024 * 1024)]
    {
        // SAFETY: it takes two numbers, and changes settings under the allocator's own lock.
        unsafe { libc::mallopt(parameter, value) };
    }
}

/// Returns the heap's free pages to the kernel. It walks the heap, so call it only after much has been freed.
pub fn release_memory() {
    // SAFETY: it touches only memory that is free, under the allocator's own lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// A `portable-pty` master that can be used as a descriptor. The library offers only the number, or a duplicate behind
/// a blocking reader.
pub struct PtyMaster {
    owner: Box<dyn MasterPty + Send>,
    fd: RawFd,
}

impl PtyMaster {
    pub fn new(owner: Box<dyn MasterPty + Send>) -> io::Result<Self> {
        let fd = owner.as_raw_fd().ok_or(io::ErrorKind::Unsupported)?;
        Ok(Self { owner, fd })
    }

    pub fn portable(&self) -> &dyn MasterPty {
        &*self.owner
    }

    /// Registers it for readiness events in both directions. It must be non-blocking.
    pub fn watch(self) -> io::Result<AsyncFd<Self>> {
        // SAFETY: the descriptor must stay open and unchanged while it is registered. `owner` closes it only when it is
        // dropped, and the result owns that.
        Ok(unsafe { AsyncFd::register_with_interest(self, Interest::READABLE | Interest::WRITABLE) }?)
    }
}

impl AsRawFd for PtyMaster {
    fn as_raw_fd(&self) -> RawFd {
        self.fd
    }
}

impl AsFd for PtyMaster {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: `owner` keeps the descriptor open until it is dropped, which the borrow of `self` rules out.
        unsafe { BorrowedFd::borrow_raw(self.fd) }
    }
}
