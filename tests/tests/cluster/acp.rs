//! Several ACP clients on one conversation.

use ptyard_tests::*;
use serde_json::{Value, json};

use crate::bridge::{scripted, turn};

fn is_permission(message: &Value) -> bool {
    message["method"] == "session/request_permission"
}

fn choice(request: &Value, option: &str) -> Value {
    json!({"id": request["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}})
}

#[tokio::test]
async fn clients_share_a_conversation_and_the_unknown_passes_through() {
    let ns = scripted("clients", &[], json!({})).await;
    turn(&ns, "demo", "say before").await;

    let mut new = Acp::join(&ns, "demo", "session/new").await;
    let mut loaded = Acp::join(&ns, "demo", "session/load").await;
    assert!(new.text().is_empty());
    assert_eq!(loaded.text(), ["say before", "before"]);
    assert!(new.received.iter().all(|response| response["result"]["xScripted"] == true));

    new.prompt("say shared\nnotify _test/news").await;
    assert_eq!(new.response().await["result"]["stopReason"], "end_turn");
    let news = loaded.next(|message| message["method"] == "_test/news").await;
    assert_eq!(news["params"], json!({"sessionId": "mine", "n": 1}));
    assert_eq!(new.text(), ["shared"]);
    assert_eq!(loaded.text()[2..], ["say shared\nnotify _test/news", "shared"]);
    assert!(loaded.received.iter().any(|message| message["params"]["update"]["xScripted"] == true));

    assert_eq!(loaded.call("_test/echo", json!({"a": [1]})).await["result"], json!({"echo": {"a": [1]}}));
    assert_eq!(loaded.call("_test/absent", json!({})).await["error"]["code"], -32601);

    // Nothing says when the sidecar has noticed that the other client left.
    drop(new);
    eventually_true("an unknown request to reach the one client", async || {
        loaded.prompt("call _test/question").await;
        let message = loaded.next(|message| message.get("id").is_some()).await;
        let is_request = message.get("method").is_some();
        if is_request {
            loaded.send(json!({"id": message["id"], "result": {"answer": 42}})).await;
            loaded.response().await;
        }
        is_request
    })
    .await;
    assert_has!(loaded.text().last().unwrap(), "42");
}

#[tokio::test]
async fn a_pending_permission_is_offered_again_and_the_first_answer_wins() {
    let ns = scripted("offer", &[], json!({})).await;
    ns.create("AgentSession", "demo", json!({"workspace": "demo"})).await;
    let mut leaving = Acp::join(&ns, "demo", "session/new").await;
    leaving.prompt("ask edit").await;
    leaving.next(is_permission).await;
    drop(leaving);

    let mut quick = Acp::join(&ns, "demo", "session/load").await;
    let mut slow = Acp::join(&ns, "demo", "session/new").await;
    let offered_to_quick = quick.next(is_permission).await;
    let offered_to_slow = slow.next(is_permission).await;

    quick.send(choice(&offered_to_quick, "no")).await;
    let withdrawal = slow.next(|message| message["method"] == "$/cancel_request").await;
    assert_eq!(withdrawal["params"]["requestId"], offered_to_slow["id"]);
    slow.send(choice(&offered_to_slow, "once")).await;

    slow.prompt("until-cancel").await;
    slow.next(|message| message["params"]["update"]["content"]["text"] == "waiting").await;
    slow.send(json!({"method": "session/cancel", "params": {"sessionId": slow.session}})).await;
    assert_eq!(slow.response().await["result"]["stopReason"], "cancelled");
    assert_eq!(slow.text(), ["answer: no", "waiting"]);
}
