//! Each wire format through the broker, with the provider's official SDK and with the real opencode.

use ptyard_tests::*;
use serde_json::{Value, json};

use super::{message, with_opencode};
use crate::bridge::turn;

/// Each SDK's format, with the name of the provider that speaks it.
const FORMATS: [(&str, &str); 4] =
    [("anthropic", "anthropic"), ("openai-chat", "local"), ("openai-responses", "openai"), ("gemini", "google")];

async fn with_every_api(ns: &Namespace) -> Account {
    let account = Account::new(ns).await;
    let apis = [("anthropic", "Anthropic"), ("local", "OpenAI"), ("openai", "OpenAI"), ("google", "Gemini")];
    ns.broker(json!({"providers": apis.map(|(name, api)| account.provider(name, api))})).await;
    account
}

/// The SDKs are not in the workspace's image, so they run from here, in its network.
async fn drive(ns: &Namespace, requests: &[Value]) -> Vec<Value> {
    let input: String = requests.iter().map(|request| format!("{request}\n")).collect();
    let command = [&repository("tests/sdk/run"), "--batch"];
    let output = faults::in_network_of(&ns.running_pod("ws-demo").await, &command, &input).await.ok();

    let answers: Vec<_> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers.len(), requests.len());
    answers
}

#[tokio::test]
async fn each_official_sdk_gets_what_it_would_get_directly_and_is_counted_exactly() {
    let ns = Namespace::new("sdks").await;
    let account = with_every_api(&ns).await;
    let direct = Account::without_secret().await;
    ns.ignore_network_policies().await;
    ns.workspace("demo", json!({"broker": "team", "storage": {"ephemeral": true}})).await;

    let mut calls = vec![json!({"action": "count", "prompt": "say a"}), json!({"action": "models"})];
    for prompt in ["cache 1000 200\nthink 7\nsay héllo", "fail 400 too long", "fail 429 slow down", "fail 503 busy"] {
        calls.extend([false, true].map(|stream| json!({"prompt": prompt, "stream": stream})));
    }
    calls.push(json!({"prompt": "cache 30 0\nsay asked", "stream": true, "includeUsage": true}));

    let mut requests = Vec::new();
    for (format, provider) in FORMATS {
        // Chat completions have no route that counts tokens.
        for call in calls.iter().filter(|call| format != "openai-chat" || call["action"] != "count") {
            for (url, key) in
                [(ptyard_protocol::broker::provider_url(provider), "not-a-key"), (direct.url.clone(), &direct.key)]
            {
                let mut request = call.clone();
                request["format"] = json!(format);
                request["baseUrl"] = json!(url);
                request["apiKey"] = json!(key);
                requests.push(request);
            }
        }
    }

    let answers = drive(&ns, &requests).await;
    for (request, answer) in requests.chunks(2).zip(answers.chunks(2)) {
        assert!(answer[0]["error"].is_null(), "{}: {}", request[0], answer[0]);
        assert_eq!(answer[0], answer[1], "{}", request[0]);
    }
    let count = |field: &str, value: Value| answers.iter().step_by(2).filter(|answer| answer[field] == value).count();
    assert_eq!([count("text", json!("héllo")), count("status", json!(429)), count("retryAfter", json!("1"))], [8; 3]);

    let usage = account.counted_by(&ns, "Workspace", "demo").await;
    assert_eq!([&usage["cacheReadTokens"], &usage["cacheWriteTokens"]], [8120, 1200]);
}

#[tokio::test]
async fn opencode_needs_only_a_models_name_and_its_silent_retries_show_in_status() {
    let ns = Namespace::new("formats").await;
    let account = with_every_api(&ns).await;
    ns.workspace("demo", with_opencode("google/gemini-2.5-pro")).await;
    let choose = async |model: &str| ns.patch("Workspace", "demo", json!({"spec": with_opencode(model)})).await;

    // The other tests have Anthropic's format and OpenAI's responses.
    assert_eq!(turn(&ns, "demo", "bash echo one >>log\nsay by gemini").await["message"], "by gemini");
    choose("local/unknown-to-opencode").await;
    assert_eq!(turn(&ns, "demo/chat", "bash echo two >>log\nsay by chat").await["message"], "by chat");
    assert_eq!(ns.run("demo", "cat log").await, "one\ntwo\n");
    account.counted_by(&ns, "Workspace", "demo").await;

    ns.ptyard(&["prompt", "demo/chat", "fail 429 slow down", "--no-wait"]).await.ok();
    assert_eq!(message(&ns, "demo", "ProviderFailing", "RateLimited").await, "the provider local keeps answering 429");
    assert_has!(ns.ptyard(&["ls", "demo"]).await.ok(), "keeps answering 429");
    ns.ptyard(&["agent", "cancel", "demo/chat"]).await.ok();
    turn(&ns, "demo/chat", "say recovered").await;
    ns.until("Workspace", "demo", |workspace| condition(workspace, "ProviderFailing").is_null()).await;

    choose("mistral/large").await;
    let refused = ns.ptyard(&["prompt", "demo/other", "say no"]).await.exits(1).stderr;
    assert_has!(refused, "add the provider mistral to spec.providers of the AccessBroker team");
}
