//! What a Workspace's status remembers of a Shell after its TTL has removed it, so that it does not run again.

use kube::ResourceExt;
use ptyard_api::{ExpiredShell, RESTARTED_AT, Shell, annotation};

use crate::digest::digest;

pub fn tombstone(shell: &Shell) -> ExpiredShell {
    let spec = &shell.spec;
    ExpiredShell {
        name: shell.name_any(),
        digest: digest(&(&spec.command, &spec.working_dir, &spec.env, annotation(shell, RESTARTED_AT))),
        exit_code: shell.status.as_ref().and_then(|status| status.exit_code),
    }
}

/// The tombstone of an earlier Shell that this one repeats.
pub fn find_earlier_run<'a>(shell: &Shell, expired: &'a [ExpiredShell]) -> Option<&'a ExpiredShell> {
    shell.spec.ttl_seconds_after_finished?;
    let own = tombstone(shell);
    expired.iter().find(|earlier| earlier.name == own.name && earlier.digest == own.digest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// If this changes, a manifest that is applied again after an upgrade runs again.
    #[test]
    fn the_digest_is_the_released_one() {
        let spec =
            json!({"workspace": "w", "command": ["job"], "workingDir": "d", "env": [{"name": "A", "value": "1"}]});
        let shell = Shell::new("job", serde_json::from_value(spec).unwrap());
        assert_eq!(tombstone(&shell).digest, "cf2a68837c502658");
    }
}
