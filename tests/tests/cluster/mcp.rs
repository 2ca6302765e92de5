//! The official MCP client against `ptyard mcp`.

use ptyard_tests::*;
use serde_json::json;

#[tokio::test]
async fn the_official_client_drives_a_shell_and_its_files() {
    let ns = Namespace::with_ephemeral_workspace("mcp").await;
    // Each tool, its arguments, and a part of its answer. Only the last call is an error.
    let calls = [
        ("run", json!({"command": "mkdir app; cd app; V=kept"}), "completed, exit 0 | /workspace/app"),
        ("run", json!({"command": "echo $V; false"}), "kept\n["),
        ("run", json!({"command": "seq 100000"}), "bytes omitted"),
        ("run", json!({"command": "sleep 600", "timeoutMs": 100}), "still running"),
        ("cancel", json!({}), "cancelled, exit 130"),
        // Starting it once puts Python in the page cache, since `start` waits only so long for the first output.
        ("run", json!({"command": "python3 -c pass"}), "completed, exit 0"),
        ("write_file", json!({"path": "app/a.py", "content": "print(6 * int(input('n? ')))\n"}), "wrote 29 bytes"),
        ("start", json!({"target": "demo/py", "command": ["python3", "app/a.py"]}), "n? "),
        ("send", json!({"target": "demo/py", "text": "7", "waitMs": 2000}), "7"),
        ("step", json!({"target": "demo/py", "text": "", "until": "42"}), "42"),
        ("wait", json!({"target": "demo/py"}), "exited, exit 0"),
        ("screen", json!({"target": "demo/py"}), "n? 7\n42\n"),
        ("read_file", json!({"path": "app/a.py", "offset": 6, "maxBytes": 5}), "6 * i\n[more follows at offset 11"),
        (
            "exec",
            json!({"shell": "cat; pwd >&2; exit 3", "stdin": "in", "cwd": "app"}),
            "in\n[stderr]\n/workspace/app\n[",
        ),
        ("exec", json!({"command": ["seq", "100000"]}), "exit 0 | only the start"),
        ("search_files", json!({"path": ".", "text": "input"}), "app/a.py:1:print(6"),
        ("read_file", json!({"path": "/etc/passwd"}), "root:"),
        ("make_directory", json!({"path": "b"}), "b is a directory"),
        ("move_file", json!({"path": "app/a.py", "to": "b/a.py"}), "moved"),
        ("stat_file", json!({"path": "b/a.py"}), "\"size\":29"),
        ("delete_file", json!({"path": "b", "recursive": true}), "deleted"),
        ("list_files", json!({"path": "."}), " app/\n"),
        ("reset", json!({}), "ended in /workspace/app"),
        ("stop", json!({}), "exited"),
        ("list", json!({}), "demo/py"),
        ("run", json!({"target": "other", "command": "true"}), "only the workspace demo"),
    ];
    let input: Vec<_> =
        calls.iter().map(|(name, arguments, _)| json!({"name": name, "arguments": arguments})).collect();
    let said = peers::node("mcp.mjs", &[], &["ptyard", "-n", &ns.name, "mcp", "demo"], json!(input)).await.json();

    for (index, (name, _, expected)) in calls.iter().enumerate() {
        let result = &said["results"][index];
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}"));
        assert!(text.contains(expected), "for {name}: {text}");
        assert!(text.len() < 12 * 1024 + 200, "for {name}: {text}");

        let is_last = index + 1 == calls.len();
        assert_eq!(result["isError"] == true, is_last, "for {name}: {text}");
    }

    let harmless = ["list", "wait", "screen", "read_file", "list_files", "search_files", "stat_file", "make_directory"];
    for tool in said["tools"].as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        assert_eq!(tool["annotations"]["destructiveHint"] == true, !harmless.contains(&name), "for {name}");
        assert!(tool["description"].as_str().unwrap().len() > 20, "for {name}");
        assert!(calls.iter().any(|(called, ..)| *called == name), "{name} was never called");
    }
}

#[tokio::test]
async fn the_tools_that_read_leave_a_workspace_asleep() {
    let ns = Namespace::with_workspace("mcp-asleep", json!({})).await;
    ns.script("job", "echo built; exit 3", json!({})).await;
    ns.when("Shell", "demo.job", "Failed").await;
    ns.put_to_sleep("demo").await;

    let calls = [
        ("wait", json!({"target": "demo/job"}), "exited, exit 3"),
        ("screen", json!({"target": "demo/job"}), "built\n"),
        ("screen", json!({}), "[from the archive"),
        ("list", json!({}), "shell      Sleeping"),
    ];
    let input: Vec<_> =
        calls.iter().map(|(name, arguments, _)| json!({"name": name, "arguments": arguments})).collect();
    let said = peers::node("mcp.mjs", &[], &["ptyard", "-n", &ns.name, "mcp", "demo"], json!(input)).await.json();

    for (index, (_, _, expected)) in calls.iter().enumerate() {
        assert_has!(said["results"][index]["content"][0]["text"].as_str().unwrap(), expected);
    }
    assert_eq!(ns.pods_created(), 1);
}
