//! Brings the agent that a workspace names into its pod, unless its image has one.
//!
//! Either way the program ends up in the `bin` of [`layout::AGENT`], and that folder appears only once it is whole.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use ptyard_protocol::layout;

/// Runs in the user's image: links to its own copy of the program, if it has one, which spares the copying.
pub fn link_own(program: &str) -> io::Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    link_first(env::split_paths(&path), program, Path::new(layout::AGENT))
}

/// Runs in the agent's image.
pub fn copy() -> io::Result<()> {
    let source = Path::new(layout::AGENT_IN_IMAGE);
    fill(Path::new(layout::AGENT), |folder| copy_tree(source, folder))
        .map_err(|error| io::Error::new(error.kind(), format!("cannot copy {}: {error}", source.display())))
}

fn link_first(folders: impl Iterator<Item = PathBuf>, program: &str, destination: &Path) -> io::Result<()> {
    let mut candidates = folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(program));
    let Some(own) = candidates.find(|file| is_executable(file)) else { return Ok(()) };

    fill(destination, |folder| {
        fs::create_dir_all(folder.join("bin"))?;
        symlink(own, folder.join("bin").join(program))
    })
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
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

            link_first([at("missing"), at("usr/bin")].into_iter(), "gemini", &at("agent")).unwrap();
            fill(&at("agent"), |folder| copy_tree(&at("image"), folder)).unwrap();

            assert_eq!(fs::read_to_string(at("agent/bin/gemini")).unwrap(), expected);
            assert!(is_executable(&at("agent/bin/gemini")));
            assert_eq!(at("agent/lib").exists(), expected == "brought");
        }
    }
}
