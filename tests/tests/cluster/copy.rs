//! What `cp` does with awkward trees and paths, and the client's calls on whole trees.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use futures::TryStreamExt;
use ptyard_protocol::files::{FileEvent, SearchQuery};
use ptyard_tests::*;
use rustix::process::Signal;
use tempfile::TempDir;

const DESCRIBE: &str = "find . -printf '%p %y %m %n %Ts\\n' | LC_ALL=C sort; cat ro/*";

/// A local folder, in which scripts run as a user whom permissions bind, with `ptyard` in the namespace.
struct Local<'a> {
    ns: &'a Namespace,
    folder: TempDir,
}

impl<'a> Local<'a> {
    fn new(ns: &'a Namespace) -> Self {
        Self { ns, folder: tempfile::tempdir().unwrap() }
    }

    async fn run(&self, script: &str) -> Output {
        let prelude =
            format!(r#"ptyard() {{ command ptyard -n {} "$@"; }}; cd {}"#, self.ns.name, self.folder.path().display());
        let without_override = "--bounding-set=-dac_override,-dac_read_search";
        program("setpriv", &[without_override, "sh", "-ec", &format!("{prelude}; {script}")], "").await
    }
}

#[tokio::test]
async fn a_read_only_tree_is_copied_twice_each_way_as_cp_a_would() {
    let ns = Namespace::with_ephemeral_workspace("cp-twice").await;
    let local = Local::new(&ns);
    let make = "mkdir -p tree/ro back; cd tree; echo one >ro/a; ln ro/a twin; chmod 444 ro/a; chmod 555 ro .";
    local.run(&format!("{make}; find . -exec touch -d @1000000000 {{}} +")).await.ok();

    let copy_both_ways = "ptyard cp tree demo:; ptyard cp demo:tree back";
    local.run(&format!("{copy_both_ways}; {copy_both_ways}")).await.ok();

    let original = local.run(&format!("cd tree; {DESCRIBE}")).await.ok();
    assert_eq!(local.run(&format!("cd back/tree; {DESCRIBE}")).await.ok(), original);
    // A volume passes its set-group-id bit on to every directory.
    assert_eq!(ns.run("demo", &format!("cd tree; {DESCRIBE}")).await.replace(" 2555", " 555"), original);
}

#[tokio::test]
async fn what_cannot_be_copied_is_named_and_fails_the_copy() {
    let ns = Namespace::with_ephemeral_workspace("cp-skips").await;
    let local = Local::new(&ns);
    let make = "mkdir -p tree/closed; echo x >tree/fine; echo x >tree/secret; chmod 0 tree/closed tree/secret";
    local.run(make).await.ok();
    let _socket = UnixListener::bind(local.folder.path().join("tree/socket")).unwrap();
    ns.run("demo", make).await;

    let uploaded = local.run("ptyard cp tree demo:up").await.exits(1).stderr;
    let downloaded = local.run("ptyard cp demo:tree down").await.exits(1).stderr;
    assert_has!(uploaded, "skipped socket");
    for report in [uploaded, downloaded] {
        assert_has!(report, "skipped closed: Permission denied");
        assert_has!(report, "skipped secret: Permission denied");
        assert_has!(report, "copied 1 file");
    }

    let files = ns.client.files("demo");
    let refusal = files.download_archive("tree", &[], false).await.err().unwrap();
    assert_has!(refusal.to_string(), "\"closed\": Permission denied");
    assert_eq!(files.list_tree("tree", None, &[]).await.unwrap().skipped[0].name, "closed");
    let search = SearchQuery { text: Some("x".into()), ..SearchQuery::default() };
    assert_eq!(files.search("tree", search, &[]).await.unwrap().skipped.len(), 2);
}

#[tokio::test]
async fn paths_are_read_as_people_write_them() {
    let ns = Namespace::with_ephemeral_workspace("cp-paths").await;
    let local = Local::new(&ns);
    ns.run("demo", "echo old >target; ln -s target link").await;
    let mode_before = fs::metadata(local.folder.path()).unwrap().permissions().mode();

    let script = "
        echo rc >rc; touch -d @1000000000 rc; echo log >log-12:30.txt
        ptyard cp rc 'demo:~/.bashrc'; ptyard cp rc 'demo:~'; ptyard cp rc demo:/tmp/new/x; ptyard cp rc demo:link
        ptyard cp log-12:30.txt demo:
        ptyard cp demo:/tmp/new/. .; ptyard cp 'demo:~/.bashrc' home; cat x home; stat -c %Y home";
    assert_eq!(local.run(script).await.ok(), "rc\nrc\n1000000000\n");
    assert_eq!(ns.run("demo", "cat ~/.bashrc ~/rc target; echo *").await, "rc\nrc\nrc\nlink log-12:30.txt target\n");
    assert_eq!(fs::metadata(local.folder.path()).unwrap().permissions().mode(), mode_before);
    let to_pipe = "mkfifo pipe; cat pipe & ptyard cp -r demo:target pipe; wait; test -p pipe";
    assert_eq!(local.run(to_pipe).await.ok(), "rc\n");
    assert_has!(local.run("ptyard cp demo:target new-12:30.txt").await.exits(125).stderr, "./");

    let files = ns.client.files("demo").anywhere();
    let mut events = files.watch("/tmp", true, &[]).await.unwrap();
    let mut next = async || within("an event", events.try_next()).await.unwrap().unwrap();
    assert_eq!(next().await, FileEvent::Ready);
    files.rename("/tmp/new/x", "/tmp/y", false).await.unwrap();
    assert_eq!(next().await, FileEvent::Deleted { name: "new/x".into() });
}

#[tokio::test]
async fn a_download_that_is_ended_leaves_no_file() {
    let ns = Namespace::with_ephemeral_workspace("cp-ended").await;
    ns.run("demo", "mkdir tree; truncate -s 100G tree/large").await;

    for source in ["demo:tree/large", "demo:tree/."] {
        let folder = tempfile::tempdir().unwrap();
        let count = || fs::read_dir(folder.path()).unwrap().count();
        let mut download = ns.terminal(&["cp", source, &folder.path().display().to_string()]);
        eventually_true("the download to begin", async || count() > 0).await;

        download.signal(Signal::TERM);
        assert_eq!(download.exit_code().await, Some(143));
        assert_eq!(count(), 0, "for {source}");
    }
}
