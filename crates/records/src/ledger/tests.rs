use super::*;

const LINE: &str = r#"{"id":"z","sessionId":"s","status":"lost","exitCode":null}"#;

fn started(id: &str) -> RunRecord {
    RunRecord { id: id.into(), session_id: "s".into(), status: Outcome::Lost, ..RunRecord::default() }
}

/// A ledger whose file holds the run `a`.
struct Fixture {
    ledger: Ledger,
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("shell/runs.ndjson");
        let mut ledger = Ledger::load(path.clone()).unwrap();
        ledger.record(started("a")).unwrap();
        Self { ledger, path, _folder: folder }
    }

    fn append(&self, bytes: &[u8]) {
        File::options().append(true).open(&self.path).unwrap().write_all(bytes).unwrap();
    }

    fn ids_in_file(&self) -> Vec<String> {
        Ledger::load(self.path.clone()).unwrap().runs().map(|run| run.id.clone()).collect()
    }
}

#[test]
fn an_id_that_cannot_be_recorded_stays_free() {
    let mut ledger = Ledger::load("/dev/null/runs.ndjson".into()).unwrap();

    assert!(ledger.record(started("a")).is_err());
    assert_eq!(ledger.get("a"), None);
}

#[test]
fn a_file_at_its_limit_is_written_anew() {
    let mut fixture = Fixture::new();
    let lines_in_file = || fs::read_to_string(&fixture.path).unwrap().lines().count();

    for _ in 1..MAX_LINES {
        fixture.ledger.record(started("a")).unwrap();
    }
    assert_eq!(lines_in_file(), 1 + MAX_LINES);

    fixture.ledger.record(started("a")).unwrap();
    assert_eq!(lines_in_file(), 2);
}

#[test]
fn a_torn_end_costs_no_id_before_it_or_after_it() {
    for tail in [&b"{\"id\":\"caf\xc3"[..], b"{\"id\":\"caf\xc3\n", b"{", b"\0\0\0\0", b"\xff\n", b"\n"] {
        let mut running = Fixture::new();
        running.append(tail);
        assert_eq!(running.ids_in_file(), ["a"], "with {tail:?}");
        running.ledger.record(started("b")).unwrap();
        assert_eq!(running.ids_in_file(), ["a", "b"], "with {tail:?}");

        let restarted = Fixture::new();
        restarted.append(tail);
        Ledger::load(restarted.path.clone()).unwrap().record(started("b")).unwrap();
        assert_eq!(restarted.ids_in_file(), ["a", "b"], "with {tail:?}");
    }
}

#[test]
fn a_file_that_may_hide_an_id_is_refused_and_left_as_it_is() {
    for (content, cause) in [
        (format!("{{\"version\":2}}\n{LINE}\n"), "format version 2"),
        (format!("{LINE}\n"), "version"),
        (String::new(), "EOF"),
        (format!("{{\"version\":1}}\n{LINE}\n{LINE}\n").replace("null}", "null"), "line 2"),
        (format!("{{\"version\":1}}\n{LINE}\n{}", "x".repeat(MAX_LINE_BYTES + 1)), "line 3"),
        (format!("{{\"version\":1}}\n{{\"id\":\"to\n{LINE}\n"), "line 2"),
        (format!("{{\"version\":1}}\n{LINE}\n{{\"id\":\"to{LINE}\n"), "line 3"),
        (format!("{{\"version\":1}}\n{}", "\n".repeat(MAX_BYTES as usize)), "at most"),
    ] {
        let mut fixture = Fixture::new();
        fs::write(&fixture.path, &content).unwrap();

        let error = Ledger::load(fixture.path.clone()).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
        assert!(fixture.ledger.record(started("b")).is_err());
        assert!(fixture.ledger.flush().is_err() && fixture.ledger.is_unreadable());
        assert!(fs::read_to_string(&fixture.path).unwrap() == content, "for {cause}");

        fs::remove_file(&fixture.path).unwrap();
        fixture.ledger.flush().unwrap();
        assert_eq!(fixture.ids_in_file(), ["a"]);
    }
}

#[test]
fn a_removed_folder_and_lines_from_outside_cost_no_id() {
    let mut fixture = Fixture::new();
    fixture.append(format!("{LINE}\n").as_bytes());
    fixture.ledger.record(started("b")).unwrap();

    fs::remove_dir_all(fixture.path.parent().unwrap()).unwrap();
    fixture.ledger.record(started("c")).unwrap();
    assert_eq!(fixture.ids_in_file(), ["z", "a", "b", "c"]);
}

#[test]
fn a_forgotten_id_leaves_the_file() {
    let mut fixture = Fixture::new();
    fixture.ledger.record(started("b")).unwrap();
    fixture.ledger.forget("a").unwrap();

    assert_eq!(fixture.ids_in_file(), ["b"]);
}

#[test]
fn a_span_is_an_added_member_of_version_1() {
    let mut fixture = Fixture::new();
    let run = RunRecord { output: Some(Span { start: 3, end: 9 }), prompt_lines: Some(0), ..started("z") };
    fixture.ledger.record(run.clone()).unwrap();

    let text = fs::read_to_string(&fixture.path).unwrap();
    let expected = LINE.replace('}', r#","output":{"start":3,"end":9},"promptLines":0}"#);
    assert!(text.starts_with("{\"version\":1}\n") && text.ends_with(&format!("{expected}\n")), "{text}");
    assert_eq!(Ledger::load(fixture.path.clone()).unwrap().get("z"), Some(&run));
}
