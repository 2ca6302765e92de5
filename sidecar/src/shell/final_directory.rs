//! The directory in which a shell exits. The kernel forgets it with the process, so the shell notes it in an exit trap.
//!
//! A run sets that trap, unless the user has one.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use rustix::process::Pid;

use super::foreground::Dialect;
use crate::paths::Paths;

/// As the kernel's.
const PATH_BYTES: u64 = 4096;

fn note_path(paths: &Paths, shell: Pid) -> PathBuf {
    paths.run.join(format!("exit-{}", shell.as_raw_pid()))
}

/// Shell text that sets the trap. It does nothing in a shell that was started from the session's own, and never fails.
/// `scratch` is a file that it may write.
pub fn trap(paths: &Paths, shell: Pid, dialect: Dialect, scratch: &str) -> String {
    // These pass by the user's aliases and functions.
    let builtin = match dialect {
        Dialect::Bash | Dialect::Zsh => "\\builtin",
        Dialect::Posix => "\\command",
    };
    let lists_nothing = |arguments| format!("{builtin} trap{arguments} >|{scratch} && {builtin} test ! -s {scratch}");

    // Only bash can list one trap alone, and in its POSIX mode that prints a line in any case.
    let has_none = match dialect {
        Dialect::Bash => format!("{{ {}; }} || {{ {}; }}", lists_nothing(" -p EXIT"), lists_nothing("")),
        Dialect::Zsh | Dialect::Posix => lists_nothing(""),
    };
    let note = format!("{{ {builtin} pwd -P >|{} || :; }} 2>/dev/null", note_path(paths, shell).display());
    format!("case $$ in {}) if {has_none}; then {builtin} trap '{note}' EXIT; fi;; esac", shell.as_raw_pid())
}

/// What a shell that has exited has noted. It can be taken once.
pub fn take(paths: &Paths, shell: Pid) -> Option<String> {
    let path = note_path(paths, shell);
    // The workspace's programs could put a named pipe there.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&path).ok()?;
    let _ = fs::remove_file(&path);

    let mut bytes = Vec::new();
    file.take(PATH_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(bytes.strip_suffix(b"\n")?).into())
}
