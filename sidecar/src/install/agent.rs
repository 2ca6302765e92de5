//! Brings the agent that a workspace names into its pod, unless its image has one.
//!
//! Either way the program ends up in the `bin` of [`layout::AGENT`], and that folder appears only once it is whole.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use ptyard_protocol::layout;

use crate::process::Environment;

/// Runs in the user's image: links to its own copy of the program, if it has one, which spares the copying.
pub fn link_own(program: &str) -> io::Result<()> {
    link(&Environment::new([]), program, Path::new(layout::AGENT))
}

/// Runs in the agent's image.
pub fn copy() -> io::Result<()> {
    let source = Path::new(layout::AGENT_IN_IMAGE);
    fill(Path::new(layout::AGENT), |folder| copy_tree(source, folder))
        .map_err(|error| io::Error::new(error.kind(), format!("cannot copy {}: {error}", source.display())))
}

fn link(environment: &Environment, program: &str, destination: &Path) -> io::Result<()> {
    let Some(own) = environment.find_program(program.as_ref()).filter(|own| own.is_absolute()) else { return Ok(()) };

    fill(destination, |folder| {
        fs::create_dir_all(folder.join("bin"))?;
        symlink(own, folder.join("bin").join(program))
    })
}

/// Does nothing if the destination exists. An init container that was interrupted runs again.
fn fill(destination: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    if destination.exists() {
        return Ok(());
    }
    let partial = destination.with_extension("partial");
    if partial.exists() {
        fs::remove_dir_all(&partial)?;
    }
    make(&partial)?;
    fs::rename(partial, destination)
}

fn copy_tree(source: &Path, destination: &Path) -> io::Result<()> {
    fs::create_dir(destination)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let copy = destination.join(entry.file_name());

        if kind.is_dir() {
            copy_tree(&entry.path(), &copy)?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn write_program(file: &Path, text: &str, mode: u32) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(mode)).unwrap();
    }

    #[test]
    fn the_images_own_program_wins_and_otherwise_a_whole_copy_is_made() {
        for (mode_of_own, expected) in [(0o755, "own"), (0o644, "brought")] {
            let folder = tempfile::tempdir().unwrap();
            let at = |path: &str| folder.path().join(path);
            write_program(&at("usr/bin/gemini"), "own", mode_of_own);
            write_program(&at("image/lib/main.js"), "brought", 0o755);
            fs::create_dir(at("image/bin")).unwrap();
            symlink("../lib/main.js", at("image/bin/gemini")).unwrap();
            write_program(&at("agent.partial/lib/main.js"), "interrupted", 0o755);

            let with_path = |path| Environment::new([("PATH".into(), at(path).display().to_string())]);
            link(&with_path("usr/bin"), "gemini", &at("agent")).unwrap();
            fill(&at("agent"), |folder| copy_tree(&at("image"), folder)).unwrap();

            assert_eq!(fs::read_to_string(at("agent/bin/gemini")).unwrap(), expected);
            assert!(with_path("agent/bin").find_program("gemini".as_ref()).is_some());
            assert_eq!(at("agent/lib").exists(), expected == "brought");
        }
    }
}
