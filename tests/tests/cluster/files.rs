//! The files API and `cp`, in an image that has no tar of its own to lean on.

use std::fs::{self, DirEntry};
use std::ops::Range;
use std::path::Path;

use futures::TryStreamExt;
use ptyard_client::{Files, WriteOptions};
use ptyard_tests::*;
use serde_json::{Value, json};

const GIB: u64 = 1 << 30;

async fn read(files: &Files, path: &str, range: Option<Range<u64>>) -> String {
    let download = files.read(path, range).await.unwrap();
    let bytes = download.body.map_ok(Vec::from).try_concat().await.unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The HTTP status with which a call was refused.
#[track_caller]
fn refusal<T>(result: ptyard_client::Result<T>) -> u16 {
    let Err(error) = result else { panic!("the call succeeded") };
    error.code().unwrap_or_else(|| panic!("{error}"))
}

#[tokio::test]
async fn files_are_read_written_and_moved_inside_the_workspace_only() {
    let ns = Namespace::with_ephemeral_workspace("files").await;
    let files = ns.client.files("demo");

    let odd = "a dir/é %41?#.html";
    let page = r#"<a href="/x">link</a>"#;
    let first = files.write(odd, page, WriteOptions { mode: Some(0o750), if_match: None }).await.unwrap();
    assert_eq!(read(&files, odd, None).await, page);
    assert_eq!(read(&files, odd, Some(1..4)).await, "a h");
    assert_eq!(ns.run("demo", "stat -c '%a %n' */*").await, format!("750 {odd}\n"));

    let conditional = WriteOptions { mode: None, if_match: Some(first.etag) };
    assert_eq!(files.write(odd, "second", conditional.clone()).await.unwrap().mode, "0750");
    assert_eq!(refusal(files.write(odd, "third", conditional).await), 412);

    let broken = futures::stream::iter([Ok(vec![0; 1 << 20].into()), Err(std::io::Error::other("the disk broke"))]);
    files.upload(odd, broken, WriteOptions::default()).await.unwrap_err();
    eventually_true("the draft to go", async || files.list("a dir", None).await.unwrap().entries.len() == 1).await;
    assert_eq!(read(&files, odd, None).await, "second");

    files.mkdir("x/y", None).await.unwrap();
    assert_eq!(refusal(files.rename(odd, "x/y", false).await), 409);
    files.rename(odd, "x/y/z", false).await.unwrap();
    assert_eq!(refusal(files.delete("x", false).await), 409);

    let links = "ln -s /etc out; ln -s ../home/workspace up; ln -s /workspace/x/y in; ln -s /tmp/new dangling";
    ns.run("demo", &format!("{links}; mkfifo pipe")).await;
    assert_eq!(read(&files, "in/z", None).await, "second");
    for (path, code) in [("out/passwd", 403), ("absent", 404), ("pipe", 409), ("x", 409)] {
        assert_eq!(refusal(files.read(path, None).await), code, "for {path}");
    }
    for path in ["up/.bashrc", "dangling"] {
        assert_eq!(refusal(files.write(path, vec![0; 8 << 20], WriteOptions::default()).await), 403, "for {path}");
    }
    assert_eq!(refusal(files.rename("x", "up/x", true).await), 403);
    assert_eq!(refusal(files.list("out", None).await), 403);

    for path in ["x", "up"] {
        files.delete(path, true).await.unwrap();
    }
    assert_eq!(ns.run("demo", "echo *; test -d ~").await, "a dir dangling in out pipe\n");
}

#[tokio::test]
async fn trees_are_copied_both_ways_with_their_modes() {
    let spec = json!({"image": "localhost/ptyard-test-empty:dev", "defaultShell": false});
    let ns = Namespace::with_workspace("copy", spec).await;
    let folder = tempfile::tempdir().unwrap();
    let local = |path: &str| folder.path().join(path).display().to_string();
    let shell = async |script: &str| program("sh", &["-ec", &format!("cd {}; {script}", local(""))], "").await.ok();
    let make_tree = "
        mkdir -p tree/empty 'tree/é b'; cd tree
        head -c 3000000 /dev/urandom >'é b/data'; : >nothing; echo x >run
        chmod 751 run; chmod 500 'é b'; ln -s ../away link";
    shell(make_tree).await;

    ns.ptyard(&["cp", &local("tree"), "demo:"]).await.ok();
    ns.ptyard(&["cp", "demo:/workspace/tree", &local("back")]).await.ok();
    let describe = "find . -printf '%p %y %m %l\\n' | sort; cat run 'é b/data' | cksum";
    assert_eq!(shell(&format!("cd back; {describe}")).await, shell(&format!("cd tree; {describe}")).await);

    ns.ptyard(&["cp", &local("tree/run"), "demo:renamed"]).await.ok();
    ns.ptyard(&["cp", "demo:renamed", &local("")]).await.ok();
    assert_eq!(shell("cat renamed").await, "x\n");
    assert_has!(ns.ptyard(&["cp", "demo:absent", &local("")]).await.exits(125).stderr, "absent");
}

/// Waits for a gibibyte to arrive in a folder, a part at a time, so that only a transfer that stalls runs out of time.
async fn await_gibibyte_in(folder: &Path) {
    // A draft is renamed when it is whole, and may be gone before its size is read.
    let size = |entry: DirEntry| entry.metadata().map_or(0, |metadata| metadata.len());
    let stored = || fs::read_dir(folder).unwrap().flatten().map(size).sum::<u64>();

    for sixteenths in 1..=16 {
        eventually_true("more of the file", async || stored() >= sixteenths * (GIB / 16)).await;
    }
}

#[tokio::test]
async fn a_gibibyte_passes_both_ways_in_flat_memory() {
    let ns = Namespace::with_ephemeral_workspace("large").await;
    let pod = ns.running_pod("ws-demo").await;
    let source = tempfile::tempdir().unwrap();
    let there = format!("{}/there", source.path().display());
    program("sh", &["-c", &format!("seq 200000000 | head -c {GIB} >{there}")], "").await.ok();

    let mut upload = ns.terminal(&["cp", &there, "demo:large"]);
    upload.shows("/1.00 GiB").await;
    await_gibibyte_in(faults::path_in(&pod, "/workspace").as_ref()).await;
    assert_eq!(upload.exit_code().await, Some(0));

    let destination = tempfile::tempdir().unwrap();
    let back = format!("{}/back", destination.path().display());
    let mut download = ns.terminal(&["cp", "demo:large", &back]);
    await_gibibyte_in(destination.path()).await;
    assert_eq!(download.exit_code().await, Some(0));
    program("cmp", &[&there, &back], "").await.ok();

    let peak = |pod: &Value| faults::footprint(pod).peak_data_mib as u64;
    let sidecar = peak(&pod);
    let gateway = faults::operators().await.iter().map(peak).max().unwrap();
    println!("peak MiB: sidecar {sidecar}, operator {gateway}");
    assert!(sidecar < 16 && gateway < 150, "sidecar {sidecar} MiB, operator {gateway} MiB");
}
