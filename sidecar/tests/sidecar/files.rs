//! The files route.

use std::fs;
use std::os::unix::fs::symlink;

use http::Request;
use ptyard_protocol::files::{Entry, Kind, Listing};
use ptyard_protocol::header;
use ptyard_protocol::routes::Target;

use crate::support::Pod;
use crate::support::orders::WORKSPACE;

/// The route's path for a file, with the query if there is one.
pub fn file(path: &str, query: &str) -> String {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    format!("{}?{query}", Target::file(segments).sidecar_path(WORKSPACE))
}

#[tokio::test]
async fn a_file_is_written_and_read_back_whole_or_in_part() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = pod.configured_link().await;
    // Longer than the pieces in which files are read and written.
    let content = "0123456789".repeat(100_000);

    let entry: Entry = client.send(Request::put(file("new/data", "mode=0640")), content.clone()).await.json();
    assert_eq!(entry.size, 1_000_000);
    assert!(pod.read("new/data") == content);

    let whole = client.send(Request::get(file("new/data", "")), "").await;
    assert!(whole.text() == content);
    assert_eq!(whole.headers["etag"], entry.etag);
    assert_eq!(whole.headers[header::MODE], "0640");

    let part = client.send(Request::get(file("new/data", "")).header("range", "bytes=12-14"), "").await;
    assert_eq!(part.status, 206);
    assert_eq!(part.text(), "234");
    assert_eq!(part.headers["content-range"], "bytes 12-14/1000000");

    let head = client.send(Request::head(file("new/data", "")), "").await;
    assert_eq!(head.text(), "");
    assert_eq!(head.headers["content-length"], "1000000");
}

#[tokio::test]
async fn a_path_is_decoded_once_and_an_empty_one_is_the_workspace() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = pod.configured_link().await;

    let names = ["50%2F", "a b+c", "{é}?"];
    for name in names {
        assert_eq!(client.send(Request::put(file(name, "")), name).await.json::<Entry>().name, name);
        assert_eq!(pod.read(name), name);
    }

    let listing: Listing = client.send(Request::get(file("", "")), "").await.json();
    let listed: Vec<_> = listing.entries.iter().map(|entry| entry.name.as_str()).collect();
    assert_eq!(listed, names);

    let not_utf8 = file("NAME", "").replace("NAME", "%FF");
    assert_eq!(client.send(Request::get(not_utf8), "").await.error().message, "the path is not UTF-8");
}

#[tokio::test]
async fn entries_are_made_moved_and_deleted() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = pod.configured_link().await;
    let post = async |path, query| client.send(Request::post(file(path, query)), "").await;
    let delete = async |path, query| client.send(Request::delete(file(path, query)), "").await;

    assert_eq!(post("a/b", "op=mkdir").await.json::<Entry>().kind, Kind::Directory);
    assert_eq!(post("link", "op=symlink&to=a").await.json::<Entry>().target.as_deref(), Some("a"));
    assert_eq!(post("link", "op=symlink&to=a").await.error().code, 409);
    assert_eq!(post("link/b", "op=move&to=a/c").await.json::<Entry>().name, "c");
    assert_eq!(post("a/c", "op=move").await.error().code, 400);

    assert_eq!(delete("link", "").await.json::<Entry>().kind, Kind::Symlink);
    assert!(pod.path("a/c").is_dir());
    assert_eq!(delete("a", "").await.error().code, 409);
    assert_eq!(delete("a", "recursive=true").await.status, 200);
    assert_eq!(delete("", "recursive=true").await.error().code, 400);
    assert_eq!(fs::read_dir(pod.path("")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_write_whose_precondition_fails_changes_nothing() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = pod.configured_link().await;
    let put = async |name, value: &str, content| {
        client.send(Request::put(file("note", "")).header::<&str, _>(name, value), content).await
    };

    assert_eq!(put("if-match", "*", "missing").await.error().message, r#""note" does not exist"#);
    let first: Entry = put("if-none-match", "*", "first").await.json();
    assert_eq!(put("if-none-match", "*", "again").await.error().message, r#""note" already exists"#);
    assert_eq!(put("if-match", &first.etag, "the second").await.status, 200);
    assert_eq!(put("if-match", &first.etag, "stale").await.error().code, 412);
    assert_eq!(pod.read("note"), "the second");
}

#[tokio::test]
async fn no_link_leads_out_of_the_workspace() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = pod.configured_link().await;
    fs::write(pod.path("../outside"), "kept").unwrap();
    symlink("../outside", pod.path("link")).unwrap();

    assert_eq!(client.send(Request::get(file("link", "")), "").await.error().code, 403);
    assert_eq!(client.send(Request::put(file("link", "")), "changed").await.error().code, 403);
    assert_eq!(pod.read("../outside"), "kept");
}
