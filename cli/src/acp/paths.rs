//! Translates paths between the editor's project and the agent's directory in the workspace.

use serde_json::Value;

/// The fields that hold a path or a file URI. Prose and file contents are left alone.
const PATH_KEYS: [&str; 4] = ["path", "cwd", "uri", "filePath"];

/// Rewrites the paths in a message that lie under `from` to lie under `to`.
pub fn rewrite(value: &mut Value, from: &str, to: &str) {
    match value {
        Value::Array(items) => {
            for item in items {
                rewrite(item, from, to);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::String(path) if PATH_KEYS.contains(&key.as_str()) => {
                        if let Some(moved) = move_path(path, from, to) {
                            *path = moved;
                        }
                    }
                    other => rewrite(other, from, to),
                }
            }
        }
        _ => {}
    }
}

/// `path` may also be a file URI, escaped or not.
fn move_path(path: &str, from: &str, to: &str) -> Option<String> {
    if let Some(rest) = strip_directory(path, from) {
        return Some(format!("{to}{rest}"));
    }

    let in_uri = path.strip_prefix("file://")?;
    let rest = strip_directory(in_uri, &escape(from)).or(strip_directory(in_uri, from))?;
    Some(format!("file://{}{rest}", escape(to)))
}

/// What follows `directory` in `path`, if `path` is that directory or lies under it.
fn strip_directory<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if rest.is_empty() || rest.starts_with('/') { Some(rest) } else { None }
}

fn escape(path: &str) -> String {
    path.replace('%', "%25").replace(' ', "%20")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_paths_inside_the_project_are_mapped() {
        let mut message = json!([
            {"path": "/my app/a", "uri": "file:///my%20app/b#L1", "text": "/my app/a"},
            {"cwd": "/my app"},
            {"path": "/my apple"},
        ]);

        rewrite(&mut message, "/my app", "/workspace");

        let expected = json!([
            {"path": "/workspace/a", "uri": "file:///workspace/b#L1", "text": "/my app/a"},
            {"cwd": "/workspace"},
            {"path": "/my apple"},
        ]);
        assert_eq!(message, expected);
    }
}
