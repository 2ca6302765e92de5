//! Writes the CustomResourceDefinitions into the repository.

use std::path::Path;
use std::{fs, io};

use ptyard_api::crd;

fn main() -> io::Result<()> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");

    for folder in crd::FOLDERS {
        let folder = repository.join(folder);
        fs::create_dir_all(&folder)?;
        for (name, text) in crd::files() {
            fs::write(folder.join(name), text)?;
        }
    }
    Ok(())
}
