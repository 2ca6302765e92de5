//! Trees on a real disk, and archives that the system's own tar makes and reads.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use cap_std::fs::Dir;
use ptyard_protocol::files::Unpacked;
use ptyard_tree::{Error, Exclude, PackOptions, UnpackOptions, Walk};
use tar::{Builder, EntryType, Header};
use tempfile::TempDir;

const MAKE_TREE: &str = r#"
    long=$(printf 'n%.0s' $(seq 150))
    mkdir -p tree/empty "tree/é b/$long"; cd tree
    head -c 300001 /dev/urandom >"é b/$long/$long"; : >nothing; echo x >run; ln run twin; mkfifo pipe
    ln -s ..//away/ link; ln -s "/$long" far; echo y >"$(printf 'raw\377')"
    chmod 751 run; find . -exec touch -h -d @1000000000 {} +; chmod 555 'é b' ."#;
const DESCRIBE: &str = r"
    find . -printf '%p %y %m %n %l\n' | sort; find . ! -type p -printf '%p %Ts\n' | sort
    find . -type f -exec cksum {} + | sort";

fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

fn folder_with(script: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    shell(folder.path(), script);
    folder
}

fn open(path: impl AsRef<Path>) -> Dir {
    Dir::from_std_file(File::open(path).unwrap())
}

fn pack(path: impl AsRef<Path>) -> Vec<u8> {
    let mut archive = Vec::new();
    ptyard_tree::pack_directory(open(path), &mut archive, &PackOptions::default()).unwrap();
    archive
}

fn unpack(mut archive: impl Read, path: impl AsRef<Path>) -> Result<Unpacked, Error> {
    ptyard_tree::unpack(&mut archive, &open(path), &UnpackOptions::default())
}

/// Each entry is a kind, a name and a link's target. The library would refuse to write most of these names.
fn forged(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for (kind, name, target) in entries {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(*kind);
        header.set_mode(0o6777);
        header.set_size(0);
        header.set_cksum();
        builder.append(&header, io::empty()).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn a_tree_passes_whole_between_this_crate_and_tar() {
    let folder = folder_with(&format!("mkdir ours theirs gnu pax; {MAKE_TREE}"));
    let at = |name: &str| folder.path().join(name);
    let archive = pack(at("tree"));
    fs::write(at("ours.tar"), &archive).unwrap();

    for _ in 0..2 {
        let expected = Unpacked { files: 5, bytes: 300_005, skipped: Vec::new() };
        assert_eq!(unpack(&archive[..], at("ours")).unwrap(), expected);
    }
    shell(folder.path(), "tar -C theirs -xpf ours.tar");
    for format in ["gnu", "pax"] {
        shell(folder.path(), &format!("tar -C tree --format {format} -cf {format}.tar ."));
        unpack(File::open(at(&format!("{format}.tar"))).unwrap(), at(format)).unwrap();
    }

    for copy in ["ours", "theirs", "gnu", "pax"] {
        assert_eq!(shell(&at(copy), DESCRIBE), shell(&at("tree"), DESCRIBE), "for {copy}");
    }
    shell(folder.path(), "chmod -R u+w .");
}

#[test]
fn no_archive_writes_outside_its_directory() {
    use EntryType::{Directory, Link, Regular, Symlink};

    let folder = folder_with("mkdir outside; echo secret >outside/file");
    let outside = folder.path().join("outside");
    let before = shell(&outside, DESCRIBE);
    let absolute = format!("{}/new", outside.display());

    let archives: [&[_]; _] = [
        &[(Regular, "../outside/new", "")],
        &[(Regular, "a/../../outside/new", "")],
        &[(Regular, absolute.as_str(), "")],
        &[(Regular, "planted/new", "")],
        &[(Directory, "planted", "")],
        &[(Symlink, "link", "../outside"), (Regular, "link/new", "")],
        &[(Symlink, "link", "../outside"), (Directory, "link/", "")],
        &[(Link, "twin", "../outside/file")],
        &[(Link, "twin", "planted/file")],
        &[(Symlink, ".", "../outside")],
    ];
    for entries in archives {
        shell(folder.path(), "rm -rf target; mkdir target; ln -s ../outside target/planted");
        assert!(unpack(&forged(entries)[..], folder.path().join("target")).is_err(), "for {entries:?}");
        assert_eq!(shell(&outside, DESCRIBE), before, "for {entries:?}");
    }

    // A file takes a link's place, and is not written through it. It gets no set-id bits.
    let archive = forged(&[(Symlink, "link", "../outside/file"), (Regular, "link", "")]);
    unpack(&archive[..], folder.path().join("target")).unwrap();
    assert_eq!(shell(folder.path(), "stat -c '%F %a' target/link"), "regular empty file 777\n");
    assert_eq!(shell(&outside, DESCRIBE), before);
}

#[test]
fn an_archive_that_stops_early_fails_and_leaves_only_whole_files() {
    let folder = folder_with("mkdir tree target; echo new >tree/a; seq 1000 >tree/b; echo old >target/b");
    let archive = pack(folder.path().join("tree"));

    // The entries are the directory, a and b, with a block for each header and for a's contents.
    for length in [0, 100, 3 * 512, 5 * 512] {
        let error = unpack(&archive[..length], folder.path().join("target")).unwrap_err();
        assert!(matches!(error, Error::Damaged(_)), "for {length}: {error}");
    }
    assert_eq!(shell(folder.path(), "cd target; ls -A; cat a b"), "a\nb\nnew\nold\n");
}

#[test]
fn a_name_without_end_is_not_read_into_memory() {
    let mut header = Header::new_gnu();
    header.set_entry_type(EntryType::GNULongName);
    header.set_size(1 << 40);
    header.set_cksum();

    let error = unpack(header.as_bytes().chain(io::repeat(b'a')), folder_with("").path()).unwrap_err();
    assert!(error.to_string().contains("bytes of headers"), "{error}");
}

#[test]
fn a_sparse_entry_is_refused_in_either_form() {
    for format in ["gnu", "pax"] {
        let folder =
            folder_with(&format!("mkdir target; truncate -s 1T hole; tar -S --format {format} -cf a.tar hole"));
        let error = unpack(File::open(folder.path().join("a.tar")).unwrap(), folder.path().join("target")).unwrap_err();
        assert!(matches!(error, Error::Sparse(_)), "for {format}: {error}");
    }
}

#[test]
fn a_comment_in_an_archive_takes_little_memory() {
    let record = format!(" comment=ptyard:skipped {{\"name\": \"{0}\", \"cause\": \"{0}\"}}\n", "x".repeat(20_000));
    let record = format!("{}{record}", record.len() + 5);
    let mut header = Header::new_ustar();
    header.set_entry_type(EntryType::XGlobalHeader);
    header.set_size(record.len() as u64);
    let mut builder = Builder::new(Vec::new());
    builder.append_data(&mut header, "comment", record.as_bytes()).unwrap();

    let unpacked = unpack(&builder.into_inner().unwrap()[..], folder_with("").path()).unwrap();
    assert_eq!(unpacked.skipped[0].name.len() + unpacked.skipped[0].cause.len(), 2048);
}

#[test]
fn what_is_left_out_is_named_to_us_and_troubles_no_other_reader() {
    let folder = folder_with("mkdir tree target; : >tree/a");
    let _socket = UnixListener::bind(folder.path().join("tree/socket")).unwrap();
    let archive = pack(folder.path().join("tree"));

    let skipped = unpack(&archive[..], folder.path().join("target")).unwrap().skipped;
    assert_eq!(skipped.iter().map(|left_out| left_out.name.as_str()).collect::<Vec<_>>(), ["socket"]);

    fs::write(folder.path().join("a.tar"), archive).unwrap();
    assert_eq!(shell(folder.path(), "tar -tf a.tar | sort -u"), "./\na\n");
    assert_eq!(shell(folder.path(), "python3 -m tarfile -l a.tar | sort -u"), "./ \na \n");
}

#[test]
fn a_walk_goes_on_after_any_path_and_follows_no_link() {
    let folder = folder_with("mkdir -p a/b/c a.b target; touch a/b/c/d a/e a/x.log target/f z; ln -s a link");
    let walk = |after: &str| -> Vec<String> {
        let walk = Walk::new(open(folder.path()), Exclude::parse("*.log, target/").unwrap()).after(Path::new(after));
        walk.map(|found| found.unwrap().path.display().to_string()).collect()
    };

    let all = walk("");
    assert_eq!(all, ["a", "a/b", "a/b/c", "a/b/c/d", "a/e", "a.b", "link", "z"]);
    for (index, path) in all.iter().enumerate() {
        assert_eq!(walk(path), all[index + 1..], "after {path}");
    }
    assert_eq!(walk("a/deleted/b"), all[4..]);
    assert_eq!(walk("link/b"), ["z"]);
    assert_eq!(walk(".."), all);
}
