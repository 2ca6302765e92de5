//! The tools for a workspace's files.

use futures::TryStreamExt;
use ptyard_client::WriteOptions;
use ptyard_protocol::files::{Entry, Kind, SearchQuery};
use ptyard_protocol::limits;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};
use serde_json::json;

use super::inputs::{DeleteFile, ListFiles, MoveFile, OnFile, ReadFile, SearchFiles, WriteFile};
use super::reply::{DEFAULT_MAX_BYTES, Reply, ToolError};
use super::server::Server;
use crate::output::compact_json;

/// Enough for any one character, so that every read makes progress.
const MIN_READ_BYTES: usize = 4;
/// A listing stops here, which leaves room for its last line and the note that more follow.
const LISTING_BYTES: usize = DEFAULT_MAX_BYTES - 1024;

#[tool_router(router = file_tools, vis = "pub")]
impl Server {
    /// Read a text file, or a part of it. The last line gives its ETag for write_file, and the offset to go on from.
    #[tool(annotations(read_only_hint = true))]
    async fn read_file(&self, Parameters(input): Parameters<ReadFile>) -> Reply {
        let start = input.offset.unwrap_or(0);
        let limit = input.max_bytes.unwrap_or(DEFAULT_MAX_BYTES).clamp(MIN_READ_BYTES, limits::OUTPUT);
        let range = if start > 0 { Some(start..u64::MAX) } else { None };
        let mut download = self.files(&input.common)?.read(&input.common.path, range).await?;

        // Reading past the limit tells whether more follows.
        let mut bytes = Vec::new();
        while bytes.len() <= limit
            && let Some(piece) = download.body.try_next().await?
        {
            bytes.extend(piece);
        }

        let text = leading_text(&bytes, limit, start)?;
        let position = if bytes.len() > text.len() {
            format!("more follows at offset {}", start + text.len() as u64)
        } else {
            "end of file".into()
        };
        Ok(format!("{text}\n[{position} | ETag {}]", download.etag))
    }

    /// Create or replace a whole text file in one step. Missing directories are made.
    #[tool(annotations(destructive_hint = true, idempotent_hint = true))]
    async fn write_file(&self, Parameters(input): Parameters<WriteFile>) -> Reply {
        // The quotes are part of an ETag, but a model may leave them out.
        let if_match = input.if_match.map(|etag| format!("\"{}\"", etag.trim_matches('"')));
        let options = WriteOptions { mode: None, if_match };

        let entry = self.files(&input.common)?.write(&input.common.path, input.content, options).await?;
        Ok(format!("wrote {} bytes [ETag {}]", entry.size, entry.etag))
    }

    /// List a directory: each entry's mode, size and name. A directory's name ends in a slash.
    #[tool(annotations(read_only_hint = true))]
    async fn list_files(&self, Parameters(input): Parameters<ListFiles>) -> Reply {
        let listing = self.files(&input.common)?.list(&input.common.path, input.after).await?;
        if listing.entries.is_empty() {
            return Ok("[empty]".into());
        }

        let mut text = String::new();
        for (index, entry) in listing.entries.iter().enumerate() {
            text += &listing_line(entry);

            let more_follow = listing.more || index + 1 < listing.entries.len();
            if more_follow && text.len() >= LISTING_BYTES {
                text += &format!("[more follow; call again with after = {:?}]", entry.name);
                break;
            }
        }
        Ok(text)
    }

    /// Find files under a directory by name, or lines in them by their text. Each match is NAME, or NAME:LINE:TEXT.
    #[tool(annotations(read_only_hint = true))]
    async fn search_files(&self, Parameters(input): Parameters<SearchFiles>) -> Reply {
        let SearchFiles { common, name, text, pattern, ignore_case, exclude } = input;
        let query = SearchQuery { name, text, pattern, ignore_case: ignore_case.unwrap_or(false), limit: None };
        let exclude: Vec<&str> = exclude.iter().flatten().map(String::as_str).collect();
        let result = self.files(&common)?.search(&common.path, query, &exclude).await?;

        let mut text = String::new();
        let mut shown = 0;
        for found in &result.matches {
            if text.len() >= LISTING_BYTES {
                break;
            }
            text += &match (found.line, &found.text) {
                (Some(number), Some(line)) => format!("{}:{number}:{line}\n", found.name),
                _ => format!("{}\n", found.name),
            };
            shown += 1;
        }

        let is_whole = !result.truncated && shown == result.matches.len();
        let rest = if is_whole { "" } else { " | the search was cut short, so narrow it" };
        let unread = if result.skipped.is_empty() { "" } else { " | some entries could not be read" };
        Ok(format!("{text}[{shown} matches{rest}{unread}]"))
    }

    /// Get a path's type, size, mode, time and ETag without reading it.
    #[tool(annotations(read_only_hint = true))]
    async fn stat_file(&self, Parameters(input): Parameters<OnFile>) -> Reply {
        let entry = self.files(&input)?.stat(&input.path).await?;
        Ok(compact_json(json!(entry)))
    }

    /// Make a directory and its parents.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true))]
    async fn make_directory(&self, Parameters(input): Parameters<OnFile>) -> Reply {
        self.files(&input)?.mkdir(&input.path, None).await?;
        Ok(format!("{} is a directory", input.path))
    }

    /// Move or rename a file or a directory.
    #[tool(annotations(destructive_hint = true))]
    async fn move_file(&self, Parameters(input): Parameters<MoveFile>) -> Reply {
        let overwrite = input.overwrite.unwrap_or(false);
        self.files(&input.common)?.rename(&input.common.path, &input.to, overwrite).await?;
        Ok(format!("moved to {}", input.to))
    }

    /// Delete a file or a directory for good.
    #[tool(annotations(destructive_hint = true, idempotent_hint = true))]
    async fn delete_file(&self, Parameters(input): Parameters<DeleteFile>) -> Reply {
        let recursive = input.recursive.unwrap_or(false);
        self.files(&input.common)?.delete(&input.common.path, recursive).await?;
        Ok(format!("deleted {}", input.common.path))
    }
}

/// At most `limit` bytes as text, without a character that the limit would cut. `start` is their offset in the file.
fn leading_text(bytes: &[u8], limit: usize, start: u64) -> Result<&str, ToolError> {
    let head = &bytes[..bytes.len().min(limit)];
    let error = match std::str::from_utf8(head) {
        Ok(text) => return Ok(text),
        Err(error) => error,
    };

    let limit_cuts_a_character = error.error_len().is_none() && bytes.len() > limit;
    if limit_cuts_a_character {
        return Ok(std::str::from_utf8(&head[..error.valid_up_to()]).unwrap_or_default());
    }

    let offset = start + error.valid_up_to() as u64;
    Err(ToolError(format!("byte {offset} is not UTF-8 text; inspect the file with run")))
}

fn listing_line(entry: &Entry) -> String {
    let suffix = match &entry.target {
        Some(target) => format!(" -> {target}"),
        None if entry.kind == Kind::Directory => "/".into(),
        None => String::new(),
    };
    format!("{} {:>9} {}{suffix}\n", entry.mode, entry.size, entry.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_the_limit_cuts_is_left_for_the_next_read() {
        assert_eq!(leading_text("café!".as_bytes(), 4, 0), Ok("caf"));
    }

    #[test]
    fn a_file_that_ends_inside_a_character_is_not_text() {
        let refusal = ToolError("byte 13 is not UTF-8 text; inspect the file with run".into());
        assert_eq!(leading_text(b"caf\xc3", 4, 10), Err(refusal));
    }
}
