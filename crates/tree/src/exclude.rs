//! The names that a call leaves out of a tree.

use std::ffi::OsStr;

use wildmatch::WildMatch;

/// Globs for an entry's own name. The default leaves out nothing.
#[derive(Debug, Clone, Default)]
pub struct Exclude(Vec<WildMatch>);

impl Exclude {
    /// Takes globs with commas between them. A slash at the end of one, as in `target/`, is ignored. With a slash
    /// elsewhere it could match no name, and is returned as the error.
    pub fn parse(list: &str) -> Result<Self, &str> {
        let mut globs = Vec::new();
        for glob in list.split(',') {
            let glob = glob.trim().trim_end_matches('/');
            if glob.contains('/') {
                return Err(glob);
            }
            globs.push(WildMatch::new(glob));
        }
        Ok(Self(globs))
    }

    pub fn matches(&self, name: &OsStr) -> bool {
        self.0.iter().any(|glob| glob.matches(&name.to_string_lossy()))
    }
}
