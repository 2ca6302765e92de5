//! Writes the CustomResourceDefinitions into the repository.

use std::path::Path;
use std::{fs, io};

use ptyard_api::crd;

fn main() -> io::Result<()> {
    for folder in crd::FOLDERS.map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder)) {
        fs::create_dir_all(&folder)?;
        crd::files().iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    }
    Ok(())
}
