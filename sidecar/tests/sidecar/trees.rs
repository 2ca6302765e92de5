//! The other roots of files, and the calls on whole trees. `ptyard-tree` has the tests of archives themselves.

use std::fs;
use std::process::Stdio;

use http::Request;
use ptyard_protocol::files::{FileEvent, Listing, SearchResult, Unpacked};
use ptyard_protocol::routes::Operation;
use ptyard_protocol::{header, limits};
use serde_json::{Value, json};

use crate::files::file;
use crate::support::orders::WORKSPACE;
use crate::support::{Events, Link, Pod};

async fn pod_with(script: &str) -> (Pod, Link) {
    let pod = Pod::start();
    let link = pod.configured_link().await;
    shell(&pod, script).await;
    (pod, link)
}

async fn shell(pod: &Pod, script: &str) {
    let result: Value = pod.client().post(Operation::Command, WORKSPACE, json!({"shell": script})).await.json();
    assert_eq!(result["exitCode"], 0, "{result}");
}

#[tokio::test]
async fn another_root_is_served_only_on_the_gateways_word() {
    let (pod, _link) = pod_with("ln -s /etc ~/out").await;
    let client = pod.client();
    let authorized = |request: http::request::Builder, root| request.header(header::ROOT, root);

    client.send(authorized(Request::put(file(".bashrc", "root=home")), "home"), "rc").await.text();
    assert_eq!(fs::read_to_string(pod.home().join(".bashrc")).unwrap(), "rc");
    assert_eq!(client.send(authorized(Request::get(file("out/passwd", "root=home")), "home"), "").await.status, 403);

    let through_link = format!("{}/out/passwd", pod.home().display());
    assert!(
        client.send(authorized(Request::get(file(&through_link, "root=fs")), "fs"), "").await.text().contains("root")
    );
    let generated = client.send(authorized(Request::get(file("proc/meminfo", "root=fs")), "fs"), "").await;
    assert!(generated.text().starts_with("MemTotal"));

    assert_eq!(client.send(Request::get(file("etc/passwd", "root=fs")), "").await.status, 403);
    assert_eq!(client.send(authorized(Request::get(file("etc/passwd", "root=fs")), "home"), "").await.status, 403);
}

#[tokio::test]
async fn only_a_write_in_place_reaches_a_files_other_names() {
    let (pod, _link) = pod_with("echo old and long >a; ln a b").await;

    pod.client().send(Request::put(file("a", "inPlace=true")), "both").await.text();
    pod.client().send(Request::put(file("a", "")), "one").await.text();
    assert_eq!([pod.read("a"), pod.read("b")], ["one", "both"]);
}

#[tokio::test]
async fn a_tree_is_listed_in_pages() {
    let count = 2 * limits::LISTING;
    let (pod, _link) = pod_with(&format!("mkdir -p a/b skip/x z; cd a/b; seq -w {count} | xargs touch")).await;

    let mut names: Vec<String> = Vec::new();
    for has_more in [true, true, false] {
        let query = format!("op=list&recursive=true&exclude=skip&after={}", names.last().map_or("", String::as_str));
        let page: Listing = pod.client().send(Request::get(file("", &query)), "").await.json();
        assert_eq!(page.more, has_more);
        names.extend(page.entries.into_iter().map(|entry| entry.name));
    }

    let files = (1..=count).map(|number| format!("a/b/{number:05}"));
    assert!(names.into_iter().eq(["a".into(), "a/b".into()].into_iter().chain(files).chain(["z".into()])));
}

#[tokio::test]
async fn a_search_finds_names_and_lines() {
    let script = r"
        mkdir -p src/deep .git; echo needle >.git/config; printf 'needle\0' >binary; ln -s src link
        printf '\357\273\277one\r\nÉté Needle\r\n' >src/a.rs; echo needle >src/deep/b.rs; mkfifo src/pipe
        { head -c 3000000 /dev/zero | tr '\0' x; echo 'x far'; echo far; } >long";
    let (pod, _link) = pod_with(script).await;
    let search = async |query: &str| pod.client().send(Request::get(file("", &format!("op=search&{query}"))), "").await;

    let cases = [
        ("name=*.rs", "src/a.rs src/deep/b.rs"),
        ("name=**/deep/*", "src/deep/b.rs"),
        ("name=A.RS&ignoreCase=true", "src/a.rs"),
        ("text=needle", "src/deep/b.rs:1"),
        ("text=needle&exclude=", ".git/config:1 src/deep/b.rs:1"),
        ("text=%C3%A9T%C3%89&ignoreCase=true", "src/a.rs:2"),
        ("pattern=%5Eone%24", "src/a.rs:1"),
        ("pattern=n.edle&ignoreCase=true&name=a.*", "src/a.rs:2"),
        ("text=far&limit=2", "long:1 long:2"),
        ("text=far&limit=1", "long:1 truncated"),
    ];
    for (query, expected) in cases {
        let result: SearchResult = search(query).await.json();
        let mut words = Vec::new();
        for found in &result.matches {
            assert!(found.text.as_ref().is_none_or(|text| text.len() <= 512));
            words.push(found.line.map_or(found.name.clone(), |line| format!("{}:{line}", found.name)));
        }
        words.extend(result.truncated.then(|| "truncated".into()));
        assert_eq!(words.join(" "), expected, "for {query}");
    }

    let many_groups = format!("pattern={}", "()".repeat(200));
    let many_states = "pattern=(?:a%7B1000%7D)%7B40%7D";
    for query in [
        &many_groups,
        many_states,
        "",
        "pattern=(",
        "text=a&pattern=a",
        "text=",
        "name=a&limit=0",
        "name=a&exclude=src/deep",
    ] {
        assert_eq!(search(query).await.error().code, 400, "for {query}");
    }
}

#[tokio::test]
async fn an_archive_goes_out_and_comes_back() {
    let (pod, _link) = pod_with("mkdir -p tree/a; seq 200000 >tree/a/lines; : >tree/a.log").await;
    let client = pod.client();

    let archive = client.send(Request::get(file("tree", "op=archive&exclude=*.log")), "").await;
    let unpacked: Unpacked = client.send(Request::put(file("new/copy", "op=archive")), archive.body).await.json();
    assert_eq!(unpacked.files, 1);
    assert_eq!(archive.headers[header::SIZE], unpacked.bytes.to_string());
    assert!(pod.read("new/copy/a/lines") == pod.read("tree/a/lines"));

    let refused = client.send(Request::put(file("new", "op=archive")), vec![0x1f; 4 << 20]).await.error();
    assert!(refused.code == 400 && refused.message.contains("uncompressed"), "{refused:?}");
}

/// The events up to the one for a file that is made last, but for modifications.
async fn changes(pod: &Pod, events: &mut Events, script: &str) -> Vec<String> {
    shell(pod, &format!("{script}; touch tree/end; rm tree/end")).await;

    let mut seen = Vec::new();
    loop {
        let change = match events.next().await {
            FileEvent::Deleted { name } if name == "end" => return seen,
            FileEvent::Created { name } if name != "end" => format!("+{name}"),
            FileEvent::Deleted { name } => format!("-{name}"),
            _ => continue,
        };
        if !seen.contains(&change) {
            seen.push(change);
        }
    }
}

#[tokio::test]
async fn a_watch_follows_a_tree_as_it_changes() {
    let (pod, _link) = pod_with("mkdir -p tree/old tree/skip outside/sub; : >tree/old/file").await;
    let mut events = Events::open(&pod.client(), &file("tree", "op=watch&recursive=true&exclude=skip")).await;
    assert_eq!(events.next::<FileEvent>().await, FileEvent::Ready);

    shell(&pod, "echo x >>tree/old/file").await;
    assert_eq!(events.next::<FileEvent>().await, FileEvent::Modified { name: "old/file".into() });
    pod.client().send(Request::put(file("tree/put", "")), "x").await.text();
    assert_eq!(events.next::<FileEvent>().await, FileEvent::Created { name: "put".into() });

    let cases: [(&str, &[&str]); _] = [
        ("mkdir -p tree/a/b; : >tree/a/b/c; : >tree/skip/x", &["+a", "+a/b", "+a/b/c"]),
        ("mv tree/a tree/moved", &["-a", "+moved", "+moved/b", "+moved/b/c"]),
        ("rm tree/moved/b/c", &["-moved/b/c"]),
        ("mv tree/moved outside; : >outside/moved/b/unseen", &["-moved"]),
        ("ln -s ../outside tree/link; : >outside/sub/unseen", &["+link"]),
    ];
    for (script, expected) in cases {
        assert_eq!(changes(&pod, &mut events, script).await, expected, "for {script}");
    }

    shell(&pod, "rm -r tree").await;
    while !matches!(events.next().await, FileEvent::Ended { .. }) {}
}

#[tokio::test]
async fn a_watcher_that_falls_behind_is_told() {
    let (pod, _link) = pod_with("mkdir tree").await;
    let mut events = Events::open(&pod.client(), &file("tree", "op=watch&recursive=true")).await;

    // Enough for the sockets' buffers, and then for the kernel's queue.
    let queue: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    let flood = format!("import os\nfor _ in range({}): os.mkfifo(n := 'x' * 250); os.remove(n)", queue + 50_000);
    let python = std::process::Command::new("python3")
        .args(["-c", &flood])
        .current_dir(pod.path("tree"))
        .stdout(Stdio::piped())
        .spawn();
    // The sidecar's reaper takes every exit in this process, so the end of its output stands for its own.
    std::io::read_to_string(python.unwrap().stdout.unwrap()).unwrap();
    shell(&pod, "mkdir tree/unseen").await;

    while !matches!(events.next().await, FileEvent::Missed { .. }) {}
    assert!(changes(&pod, &mut events, ": >tree/unseen/file").await.contains(&"+unseen/file".into()));
}
