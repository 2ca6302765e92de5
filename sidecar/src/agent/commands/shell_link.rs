//! Makes the sidecar's binary opencode's shell, in front of the shell that opencode would have chosen.
//!
//! The link's path ends with that shell's own, so the wrapper knows it, and so does the model, which is told its name.
//! The link goes into `SHELL`, which every `shell` key overrides. So one in a file that we do not see keeps working.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use ptyard_protocol::link::AgentSettings;
use serde_json::Value;

use super::wire;
use crate::process::Environment;

/// opencode's `bash` tool takes bash in place of these.
const REFUSED: [&str; 2] = ["fish", "nu"];

/// It must be known before the agent says who it is, since other agents make other uses of `SHELL`.
pub fn is_for_opencode(settings: &AgentSettings) -> bool {
    match &settings.name {
        Some(name) => name == "opencode",
        None => settings.command.iter().any(|word| word.contains("opencode")),
    }
}

/// Makes the link in `folder`, and returns the agent's variables. It blocks for as long as the volume does.
pub fn install(
    folder: &Path,
    environment: &Environment,
    settings: &mut AgentSettings,
) -> io::Result<Vec<(String, String)>> {
    let find = |name: &OsStr| environment.find_program(name).filter(|shell| shell.is_absolute() && !is_refused(shell));
    let own_shell = environment.get("SHELL");

    let link = if let Some(configured) = settings.config.get_mut("shell") {
        let Some(shell) = configured.as_str().and_then(|name| find(name.as_ref())) else { return Ok(Vec::new()) };
        *configured = Value::from(make_link(folder, &shell)?);
        None
    } else {
        let shell = [&own_shell, OsStr::new("bash"), OsStr::new("/bin/sh")].into_iter().find_map(find);
        shell.map(|shell| make_link(folder, &shell)).transpose()?
    };

    let mut variables = vec![(wire::OWN_SHELL.into(), own_shell.to_string_lossy().into_owned())];
    variables.extend(link.map(|link| ("SHELL".into(), link)));
    Ok(variables)
}

fn is_refused(shell: &Path) -> bool {
    shell.file_name().is_some_and(|name| REFUSED.iter().any(|refused| name.eq_ignore_ascii_case(refused)))
}

fn make_link(folder: &Path, shell: &Path) -> io::Result<String> {
    let below: PathBuf = fs::canonicalize(shell.parent().unwrap_or(shell))?.components().skip(1).collect();
    let parent = folder.join(wire::LINKS).join(below);
    let link = parent.join(shell.file_name().unwrap_or_default());

    fs::create_dir_all(parent)?;
    symlink(env::current_exe()?, &link)?;
    Ok(link.display().to_string())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use serde_json::json;

    use super::*;

    #[test]
    fn the_link_stands_for_the_shell_that_opencode_would_have_chosen() {
        let cases = [
            ("zsh", None, Some("zsh"), None),
            ("", None, Some("bash"), None),
            ("fish", None, Some("bash"), None),
            ("absent", None, Some("bash"), None),
            ("bash", Some("zsh"), None, Some("zsh")),
            ("bash", Some("{env:MINE}"), None, None),
        ];
        for (variable, configured, in_variable, in_config) in cases {
            let folder = tempfile::tempdir().unwrap();
            let bin = folder.path().canonicalize().unwrap();
            for name in ["bash", "zsh", "fish"] {
                fs::write(bin.join(name), "").unwrap();
                fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
            }
            let environment = [("PATH".into(), bin.display().to_string()), ("SHELL".into(), variable.into())];
            let mut settings = AgentSettings::default();
            settings.config.extend(configured.map(|shell| ("shell".into(), json!(shell))));

            let variables = install(&bin, &Environment::new(environment), &mut settings).unwrap();

            let link = |name: &str| format!("{0}/links{0}/{name}", bin.display());
            let shell = variables.into_iter().find(|(name, _)| name == "SHELL").map(|(_, value)| value);
            assert_eq!(shell, in_variable.map(link), "for {variable}");
            let expected = in_config.map(link).or(configured.map(String::from));
            assert_eq!(settings.config.get("shell").and_then(Value::as_str), expected.as_deref());
        }
    }
}
