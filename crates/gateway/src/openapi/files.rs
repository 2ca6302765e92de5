//! What each method of the file route takes and answers.

use http::Method;
use ptyard_protocol::files::{Entry, FileEvent, FileQuery, Listing, SearchQuery, SearchResult, TreeQuery, Unpacked};
use ptyard_protocol::header;
use serde_json::{Value, json};

use super::builder::{BYTES, Builder, Header, VOLUME_FULL};
use super::schemas::string_schema;

const TAR: &str = "application/x-tar";

const ETAG: Header = Header { name: "ETag", description: "For If-Match" };
const MODE: Header = Header { name: header::MODE, description: "Permission bits in octal" };
const SIZE: Header = Header { name: header::SIZE, description: "On an archive: how many bytes of files to expect" };
const CONTENT_RANGE: Header = Header { name: "Content-Range", description: "The bytes that were sent" };

pub fn describe<'a, 'b>(api: &'a mut Builder<'b>, method: &Method) -> &'a mut Builder<'b> {
    let path = json!({
        "name": "path",
        "in": "path",
        "required": true,
        "description": "Relative to the root. Its slashes may be escaped or not.",
        "schema": string_schema(),
    });
    api.parameter(path)
        .query_fields::<TreeQuery>(&["root"])
        .request_header("If-Match", "Act only on a file with this ETag")
        .fails(412, "The file is not as If-Match or If-None-Match asks");

    match *method {
        Method::GET | Method::HEAD => read(api),
        Method::PUT => write(api),
        Method::POST => {
            let mut op = op(&["mkdir", "move", "symlink"], "What to do");
            op["required"] = true.into();
            changes_entry(api)
                .summary("Make a directory or a link, or move")
                .parameter(op)
                .query_fields::<FileQuery>(&["to", "mode", "overwrite"])
        }
        Method::DELETE => {
            changes_entry(api).summary("Delete a file or a directory").query_fields::<FileQuery>(&["recursive"])
        }
        // A method that is missing here gets no summary, and fails the test.
        _ => api,
    }
}

fn read<'a, 'b>(api: &'a mut Builder<'b>) -> &'a mut Builder<'b> {
    let answer = json!({"anyOf": [api.schema::<Listing>(), api.schema::<Entry>(), api.schema::<SearchResult>()]});
    let event = api.schema::<FileEvent>();
    let ops = ["read", "list", "stat", "archive", "search", "watch"];

    api.summary("Read a file, describe a path, or list, pack, search or watch a directory")
        .parameter(op(&ops, "Default: read a file, and list a directory"))
        .query_fields::<FileQuery>(&["after", "recursive"])
        .query_fields::<TreeQuery>(&["exclude", "partial"])
        .query::<SearchQuery>()
        .request_header("Range", "One range of bytes")
        .answers_json(answer)
        .answers_raw(BYTES)
        .answers_raw(TAR)
        .answers_events(event)
        .answer_headers(200, &[ETAG, MODE, SIZE])
        .answers_range(BYTES)
        .answer_headers(206, &[ETAG, MODE, CONTENT_RANGE])
        .fails(416, "The range holds none of the file")
}

fn write<'a, 'b>(api: &'a mut Builder<'b>) -> &'a mut Builder<'b> {
    let answer = json!({"anyOf": [api.schema::<Entry>(), api.schema::<Unpacked>()]});

    api.summary("Replace a file atomically, or unpack an archive into a directory")
        .parameter(op(&["archive"], "Default: write one file"))
        .query_fields::<FileQuery>(&["mode"])
        .query_fields::<TreeQuery>(&["inPlace", "modifiedMs", "exclude"])
        .request_header("If-None-Match", "With `*`, write only a new file")
        .takes_bytes()
        .answers_json(answer)
        .fails(507, VOLUME_FULL)
}

fn changes_entry<'a, 'b>(api: &'a mut Builder<'b>) -> &'a mut Builder<'b> {
    api.answers::<Entry>().fails(507, VOLUME_FULL)
}

fn op(values: &[&str], description: &str) -> Value {
    json!({"name": "op", "in": "query", "description": description, "schema": {"type": "string", "enum": values}})
}
