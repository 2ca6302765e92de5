//! Conversations in a sidecar that is short of memory or descriptors. Each test measures a process of its own.

use bytes::Bytes;
use futures::future::join_all;
use http::Request;
use ptyard_protocol::agent::{Event, HistoryPage};
use ptyard_protocol::link::{Policy, Settings};
use ptyard_protocol::routes::{Operation, Target};
use serde_json::{Value, json};

use crate::conversations::{prompt, turn, wait};
use crate::support::{AcpClient, Client, Follower, Link, LoneSidecar, orders};

const MIB: usize = 1024 * 1024;
const MESSAGE: usize = 15_000_000;
/// What connections and the heap's slack may hold once the messages have gone.
const LEFT_OVER: usize = 5 * MIB;

/// With a conversation that has had a turn, so that its code has been paged in.
async fn warmed_up(sidecar: &LoneSidecar, memory_limit: Option<u64>) -> Link {
    let mut settings = Settings { memory_limit, ..sidecar.pod.settings() };
    settings.agent.permissions.insert("default".into(), Policy::Allow);
    let mut link = sidecar.link_with(settings).await;
    link.send(orders::conversation("talk")).await;
    turn(&sidecar.client(), "warm", "big 100000").await;
    link
}

fn assert_within(sidecar: &LoneSidecar, idle: usize, most: usize) {
    let peak = sidecar.peak().saturating_sub(idle);
    let held = sidecar.resident().saturating_sub(idle);
    println!("above idle: a peak of {} KiB, and {} KiB still held", peak / 1024, held / 1024);
    assert!(peak <= most, "a peak of {peak} bytes");
    assert!(held <= LEFT_OVER, "{held} bytes are still held");
}

fn text_length(event: &Event) -> usize {
    let Event::Update { update, .. } = event else { return 0 };
    update["content"]["text"].as_str().map_or(0, str::len)
}

async fn large_text(client: &mut AcpClient) -> usize {
    let length = |message: &Value| message["params"]["update"]["content"]["text"].as_str().map_or(0, str::len);
    length(&client.next(|message| length(message) > MIB).await)
}

async fn large_entries_in_a_page(client: &Client) -> usize {
    let page: HistoryPage = client.get(Operation::ConversationHistory, "talk").await.json();
    assert!(page.more, "a page ends with its first large entry");
    page.entries.iter().filter(|entry| text_length(&entry.event) > MIB).count()
}

#[tokio::test]
async fn messages_of_15_mb_take_three_times_that_at_most_whoever_reads_them_and_give_it_back() {
    let sidecar = LoneSidecar::start().await;
    let client = sidecar.client();
    let _link = warmed_up(&sidecar, None).await;
    let mut attached = [AcpClient::join(&client, "talk").await, AcpClient::join(&client, "talk").await];
    let mut follower = Follower::open(&client, "talk").await;
    // These two read nothing, so the sidecar is left in the middle of a message to each.
    let _slow = (AcpClient::join(&client, "talk").await, Follower::open(&client, "talk").await);
    let idle = sidecar.baseline();

    // Lines cost more to parse than one word does, since their ends are escaped.
    prompt(&client, "large", &format!("big {MESSAGE}\ntool-call\nlines {}", MESSAGE / 101)).await;
    let (texts, ()) = tokio::join!(join_all(attached.iter_mut().map(large_text)), follower.until_end_of("large"));
    let turns = join_all((0..2).map(|_| wait(&client, "large"))).await;
    let mut late = AcpClient::attach(&client, "talk").await;
    late.request("session/load", json!({"sessionId": "mine"})).await;
    let (replayed, in_a_page) = tokio::join!(large_text(&mut late), large_entries_in_a_page(&client));

    let lines = format!("{}\n", "x".repeat(99)).repeat(MESSAGE / 101);
    assert!(turns.iter().all(|turn| turn.message.as_ref() == Some(&lines)));
    assert_eq!(texts, [MESSAGE; 2]);
    assert_eq!(replayed, MESSAGE);
    assert_eq!(in_a_page, 1);
    assert!(follower.entries.iter().any(|entry| text_length(&entry.event) == MESSAGE));

    late.response().await;
    assert_within(&sidecar, idle, 3 * MESSAGE);
}

#[tokio::test]
async fn a_prompt_and_a_notification_of_15_mb_reach_clients_and_are_given_back() {
    let sidecar = LoneSidecar::start().await;
    let client = sidecar.client();
    let _link = warmed_up(&sidecar, None).await;
    let mut sender = AcpClient::join(&client, "talk").await;
    let mut other = AcpClient::join(&client, "talk").await;
    let idle = sidecar.baseline();

    let text = format!("notify-big {MESSAGE}\n{}", " ".repeat(MESSAGE));
    let is_notification = |message: &Value| message["method"] == "_test/big";
    sender.prompt(&text).await;
    let (own, (shown, others)) = tokio::join!(sender.next(is_notification), async {
        (large_text(&mut other).await, other.next(is_notification).await)
    });

    assert_eq!(shown, text.len());
    assert!(own == others && own["params"] == json!({"sessionId": "mine", "text": "x".repeat(MESSAGE)}));
    turn(&client, "after", "say so").await;
    // A third copy would come to just under three times, and so could pass unseen.
    assert_within(&sidecar, idle, 5 * MESSAGE / 2);
}

#[tokio::test]
async fn under_128_mib_many_large_prompts_are_refused_and_a_dense_message_fails_its_turn() {
    let sidecar = LoneSidecar::start().await;
    let client = sidecar.client();
    let _link = warmed_up(&sidecar, Some(128 << 20)).await;
    let idle = sidecar.baseline();

    prompt(&client, "first", "gate open").await;
    let large = format!("say so\n{}", " ".repeat(4 * MIB));
    let body = Bytes::from(json!({"text": large}).to_string());
    let path = Target::from(Operation::ConversationPrompt).sidecar_path("talk");
    let answers = join_all((0..12).map(|_| client.send(Request::post(&path), body.clone()))).await;
    let (queued, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 200);
    assert!((1..=3).contains(&queued.len()), "{} were queued", queued.len());
    for answer in refused {
        assert_eq!(answer.status, 429);
        assert!(answer.error().message.contains("the prompt was not queued: other prompts and requests hold all"));
    }

    prompt(&client, "dense", "dense 1000000").await;
    std::fs::write(sidecar.pod.path("open"), "").unwrap();
    assert!(wait(&client, "dense").await.error.unwrap().contains("bytes of memory to read"));
    assert_eq!(turn(&client, "again", &large).await.message.as_deref(), Some("so"));
    assert_within(&sidecar, idle, 32 * MIB);
}

#[tokio::test]
async fn a_prompt_with_no_descriptor_to_spare_gets_one_clear_error_and_the_next_runs() {
    let sidecar = LoneSidecar::start().await;
    let client = sidecar.client();
    let mut link = sidecar.link_with(sidecar.pod.settings()).await;
    link.send(orders::conversation("talk")).await;
    let mut acp = AcpClient::join(&client, "talk").await;

    sidecar.limit_descriptors(Some(0));
    acp.prompt("append prompts refused").await;
    let answer = acp.next(|message| message["error"].is_object()).await;
    assert!(answer["error"]["message"].as_str().unwrap().contains("too many open files"), "{answer}");

    sidecar.limit_descriptors(None);
    assert_eq!(turn(&client, "next", "append prompts next").await.stop_reason.as_deref(), Some("end_turn"));
    assert_eq!(sidecar.pod.read("prompts"), "next\n");
    link.sync().await;
    link.until("no damage", |reports| reports.volume.damage.is_empty().then_some(())).await;
}
