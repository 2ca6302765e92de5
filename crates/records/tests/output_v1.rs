//! The session in `fixtures/output-v1` opens whole, and writing what was read gives the same files.

use std::fs;
use std::path::Path;

use ptyard_protocol::attach::Size;
use ptyard_records::output::{Checkpoint, Reader, Writer};

const SIZE: Size = Size { cols: 100, rows: 30 };
const OUTPUT: &str = "building\r\n\x1b[31mfailed\x1b[0m\r\n";

#[test]
fn a_sessions_output_and_screen() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/output-v1/5c1d0e7a9b3f2468");
    let checkpoint = Checkpoint { size: SIZE, offset: 4123, redraw: OUTPUT.into(), is_last: true };

    let reader = Reader::open(&fixture).unwrap().unwrap();
    assert_eq!(reader.start()..reader.end(), 4096..4123);
    assert_eq!(reader.read(0, u64::MAX).unwrap(), OUTPUT.as_bytes());
    assert_eq!(reader.checkpoint().unwrap().as_ref(), Some(&checkpoint));
    assert!(reader.is_complete());

    let copy = tempfile::tempdir().unwrap();
    let mut writer = Writer::new(copy.path().into());
    writer.append(4096, SIZE, OUTPUT.as_bytes()).unwrap();
    writer.save(&checkpoint).unwrap();
    for name in ["00000000000000004096.out", "screen"] {
        assert_eq!(fs::read(copy.path().join(name)).unwrap(), fs::read(fixture.join(name)).unwrap(), "{name}");
    }
}
