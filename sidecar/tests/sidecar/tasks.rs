//! A task's steps with real git and the scripted agent. The server is a bare repository in the pod's home.

use std::cell::Cell;

use ptyard_protocol::command::CommandResult;
use ptyard_protocol::link::{
    AttemptOrder, CommitOrder, Committed, Converse, DeliveryError, Destination, Order, Settings, SetupPhase, Source,
    TaskOrder, TaskReport, TaskStep,
};
use ptyard_protocol::routes::Operation;
use ptyard_protocol::task::{Attempt, AttemptState, Changes, Summary};
use serde_json::json;

use crate::support::orders::WORKSPACE;
use crate::support::{Link, Pod};

const COMMIT: &str = "git -c user.name=agent -c user.email=agent@test commit -q";
const UNFINISHED: &str = "mktemp left.XXXXXX; touch ~/verifying; sleep 600";

struct Task {
    pod: Pod,
    link: Link,
    run: u32,
    attempts: Cell<u32>,
}

impl Task {
    /// `app` is a clone of `~/server`, whose branch `main` has the file `a`.
    async fn start() -> Self {
        let pod = Pod::start();
        let task = Self { link: Self::open_link(&pod).await, pod, run: 1, attempts: Cell::new(0) };
        let clone = "git init -q --bare -b main ~/server; git clone -q ~/server . 2>&1";
        task.sh(&format!("{clone}; echo 1 >a; git add a; {COMMIT} -m first; git push -q origin HEAD:main")).await;
        task
    }

    fn settings(pod: &Pod) -> Settings {
        let mut settings = pod.settings();
        settings.agent.command.push("--prose".into());
        settings
    }

    async fn open_link(pod: &Pod) -> Link {
        std::fs::create_dir_all(pod.path("app")).unwrap();

        let mut link = pod.open_link().await;
        link.send(Order::Configure(Self::settings(pod))).await;
        let conversation = Converse { uid: "talk".into(), working_dir: Some("app".into()), ..Converse::default() };
        link.send(Order::Converse(conversation)).await;
        link
    }

    async fn sh(&self, script: &str) -> String {
        let command = json!({"command": ["sh", "-ec", script], "cwd": "app"});
        let result: CommandResult = self.pod.client().post(Operation::Command, WORKSPACE, command).await.json();
        assert_eq!(result.exit.exit_code, Some(0), "{result:?}");
        result.stdout.unwrap()
    }

    async fn send(&mut self, step: TaskStep) {
        self.link.send(Order::Task(Box::new(TaskOrder { run: self.run, repository: "app".into(), step }))).await;
    }

    fn order(&self, prompt: &str, verify: Option<&str>) -> AttemptOrder {
        self.attempts.update(|count| count + 1);
        AttemptOrder {
            number: self.attempts.get(),
            boot_id: self.link.hello.boot_id.clone(),
            conversation_uid: "talk".into(),
            working_dir: Some("app".into()),
            prompt: prompt.into(),
            verify: verify.map(String::from),
            delivers: true,
            resume: None,
        }
    }

    async fn until<T>(&mut self, find: impl Fn(&TaskReport) -> Option<T>) -> T {
        let latest = (self.run, self.attempts.get());
        let is_latest = |report: &&TaskReport| (report.attempt.run, report.attempt.number) == latest;
        self.link.until("the task", |reports| find(reports.task.as_deref().filter(is_latest)?)).await
    }

    async fn ended(&mut self) -> Attempt {
        self.until(|report| report.attempt.state.has_ended().then(|| report.attempt.clone())).await
    }

    async fn attempt(&mut self, prompt: &str, verify: Option<&str>) -> Attempt {
        self.send(TaskStep::Attempt(self.order(prompt, verify))).await;
        self.ended().await
    }

    fn next_run(&mut self) {
        self.run += 1;
        self.attempts = Cell::new(0);
    }

    fn destination(&self) -> Destination {
        Destination { url: self.pod.home().join("server").display().to_string(), branch: "agent/fix".into() }
    }

    async fn commit(&mut self, pushed_before: Option<String>) -> Result<Committed, DeliveryError> {
        let order = CommitOrder { destination: self.destination(), message: "by ptyard".into(), pushed_before };
        self.send(TaskStep::Commit(order)).await;
        self.until(|report| report.commit.clone()).await
    }

    async fn push(&mut self, committed: Committed) -> Result<String, DeliveryError> {
        self.send(TaskStep::Push { destination: self.destination(), commit: committed.commit }).await;
        self.until(|report| report.push.clone()).await
    }

    async fn deliver(&mut self, pushed_before: Option<String>) -> Result<String, DeliveryError> {
        let committed = self.commit(pushed_before).await?;
        self.push(committed).await
    }

    /// The subjects of the branch's commits, and then its files with their text.
    async fn delivered(&self) -> String {
        self.sh("cd ~/server; git log --topo-order --format=%s agent/fix; git grep '' agent/fix | cut -d: -f2-").await
    }

    async fn read(&self, operation: Operation) -> String {
        self.pod.client().get(operation, WORKSPACE).await.text().into()
    }

    async fn restart(&mut self) {
        self.pod.restart();
        self.link = Self::open_link(&self.pod).await;
    }
}

#[tokio::test]
async fn a_failed_verify_goes_back_to_the_agent_and_what_passes_is_pushed_after_its_own_commits() {
    let mut task = Task::start().await;
    let verify = Some("test -e b || { printf '\\033[31mb is missing\\033[0m\\nsh echo 3 >b\\nsay fixed'; exit 7; }");

    let first = task.attempt(&format!("sh echo 2 >a; {COMMIT} -am own"), verify).await;
    assert_eq!((first.state, first.verify_exit_code), (AttemptState::VerifyFailed, Some(7)));
    let second = task.attempt("not sent again", verify).await;
    assert_eq!(second.state, AttemptState::Verified);
    assert_eq!(task.until(|report| Some(report.summary.clone())).await, "fixed");
    assert_eq!(second.changes, Some(Changes { files: 2, insertions: 2, deletions: 1 }));

    // Neither a change that comes after verify nor a new boot alters what is pushed.
    task.sh("echo late >b").await;
    task.restart().await;
    task.deliver(None).await.unwrap();
    assert_eq!(task.delivered().await, "by ptyard\nown\nfirst\na:2\nb:3\n");
    assert_eq!(task.sh("git status --porcelain").await, " M b\n");

    let log = task.read(Operation::TaskVerifyLog).await;
    assert!(
        log.starts_with(
            "[ptyard] run 1, attempt 1\nb is missing\nsh echo 3 >b\nsay fixed\n[ptyard] verify exited with code 7\n"
        ),
        "{log}"
    );
    std::fs::write(task.pod.home().join("patch"), task.read(Operation::TaskDiff).await).unwrap();
    assert_eq!(task.sh("git clone -q ~/server ~/copy; cd ~/copy; git apply ~/patch; cat a b").await, "2\n3\n");
}

#[tokio::test]
async fn only_a_tree_that_verify_began_and_ended_with_passes() {
    let mut task = Task::start().await;

    let unreadable = task.attempt("sh touch b", Some("grep 'x a")).await;
    assert!(unreadable.error.unwrap().contains("not a script that sh can read") && !task.pod.path("app/b").exists());

    task.next_run();
    let restless = task.attempt("sh echo 2 >a", Some("echo more >>a")).await;
    assert_eq!((restless.state, restless.verify_exit_code), (AttemptState::VerifyFailed, Some(0)));
    assert!(!task.commit(None).await.unwrap_err().is_rejection);

    // It passes only on the tree that it then destroys.
    task.next_run();
    let spoiled = task.attempt("sh echo good >a", Some("grep good a; echo bad >a")).await;
    assert_eq!((spoiled.state, spoiled.verify_exit_code), (AttemptState::VerifyFailed, Some(1)));

    task.next_run();
    let formatter = "echo formatted >a; echo junk >coverage; (sleep 600 &)";
    assert_eq!(task.attempt("sh echo ugly >a", Some(formatter)).await.state, AttemptState::Verified);
    task.deliver(None).await.unwrap();
    assert_eq!(task.delivered().await, "by ptyard\nfirst\na:formatted\n");
}

#[tokio::test]
async fn a_branch_is_only_ever_moved_forward() {
    let mut task = Task::start().await;
    let theirs = |text: &str| {
        let clone = "rm -rf ~/theirs; git clone -q ~/server ~/theirs; cd ~/theirs; git checkout -q agent/fix || true";
        format!("{clone}; echo {text} >c; git add c; {COMMIT} -m {text}; git push -q origin HEAD:refs/heads/agent/fix")
    };

    task.attempt("sh echo 2 >a", None).await;
    let committed = task.commit(None).await.unwrap();
    task.sh(&theirs("meanwhile")).await;
    assert!(task.push(committed).await.unwrap_err().is_rejection);

    task.next_run();
    task.attempt("say nothing new", None).await;
    assert!(task.commit(None).await.unwrap_err().message.contains("never overwritten"));
    assert_eq!(task.delivered().await, "meanwhile\nfirst\na:1\nc:meanwhile\n");

    // A retry takes up what a reviewer has pushed since.
    task.sh("git -C ~/server branch -qD agent/fix").await;
    task.next_run();
    task.attempt("say nothing new", None).await;
    let ours = task.deliver(None).await.unwrap();
    task.sh(&format!("echo 4 >d; git add d; {COMMIT} -m unpushed")).await;
    task.sh(&theirs("review")).await;
    task.next_run();
    task.send(TaskStep::Attempt(AttemptOrder { resume: Some(task.destination()), ..task.order("sh echo 3 >a", None) }))
        .await;
    task.ended().await;
    task.deliver(Some(ours)).await.unwrap();
    assert!(task.delivered().await.ends_with("\nreview\nunpushed\nby ptyard\nfirst\na:3\nc:review\nd:4\n"));
}

#[tokio::test]
async fn a_new_history_follows_what_the_task_pushed_before() {
    let mut task = Task::start().await;
    task.attempt("sh echo 2 >b", None).await;
    let before = task.deliver(None).await.unwrap();

    task.next_run();
    task.attempt("sh git reset -q --hard origin/main; echo 3 >c", None).await;
    task.deliver(Some(before)).await.unwrap();

    assert_eq!(task.delivered().await, "by ptyard\nby ptyard\nfirst\na:1\nc:3\n");
}

#[tokio::test]
async fn a_servers_refusal_is_in_the_log_and_a_nested_repositorys_changes_are_not_dropped() {
    let mut task = Task::start().await;
    task.sh("cd ~/server/hooks; printf '#!/bin/sh\\necho not today; exit 1' >pre-receive; chmod +x pre-receive").await;

    task.attempt("sh echo 2 >a", None).await;
    let refusal = task.deliver(None).await.unwrap_err();
    assert_eq!(
        refusal,
        DeliveryError { is_rejection: true, message: "[remote rejected] (pre-receive hook declined)".into() }
    );
    assert!(task.read(Operation::TaskVerifyLog).await.contains("remote: not today"));

    task.next_run();
    task.attempt("sh git clone -q ~/server nested", None).await;
    assert!(task.commit(None).await.unwrap_err().message.contains("\"nested\" has files"));

    task.next_run();
    task.attempt("sh git submodule add -q ~/server nested", None).await;
    task.commit(None).await.unwrap();

    task.next_run();
    task.attempt("sh echo 2 >nested/a", None).await;
    assert!(task.commit(None).await.unwrap_err().message.contains("\"nested\" has files"));
}

#[tokio::test]
async fn a_new_volume_goes_on_from_the_branch_and_leaves_a_nested_source_out() {
    let mut task = Task::start().await;
    task.sh(&format!("echo 2 >b; git add b; {COMMIT} -m before; git push -q origin HEAD:refs/heads/agent/fix")).await;
    task.sh(&format!("git reset -q --hard HEAD~; echo 9 >z; git add z; {COMMIT} -m 'main has moved'")).await;
    let mut settings = Task::settings(&task.pod);
    let url = task.destination().url;
    settings.provision.sources = vec![Source { url, path: "app/l[i]b".into(), ..Source::default() }];
    settings.provision.revision = "with a source".into();
    task.link.send(Order::Configure(settings)).await;
    task.link
        .until("the clone", |it| {
            (it.setup.revision == "with a source" && it.setup.phase == SetupPhase::Done).then_some(())
        })
        .await;

    task.order("lost with the first pod", None);
    let order = AttemptOrder { resume: Some(task.destination()), ..task.order("sh echo 3 >c", None) };
    task.send(TaskStep::Attempt(order)).await;
    assert_eq!(task.ended().await.changes, Some(Changes { files: 2, insertions: 2, deletions: 0 }));

    task.deliver(None).await.unwrap();
    assert_eq!(task.delivered().await, "by ptyard\nbefore\nfirst\na:1\nb:2\nc:3\n");
    assert_eq!(task.pod.read("app/l[i]b/a"), "1\n");
}

#[tokio::test]
async fn an_attempt_runs_once_and_a_stop_or_a_lost_pod_is_on_record() {
    let mut task = Task::start().await;
    assert_eq!(task.pod.client().get(Operation::TaskSummary, WORKSPACE).await.status, 404);
    let is_verifying = |report: &TaskReport| (report.attempt.state == AttemptState::Verifying).then_some(());

    let order = task.order("sh echo once >>b", Some(UNFINISHED));
    task.send(TaskStep::Attempt(order.clone())).await;
    task.send(TaskStep::Attempt(order.clone())).await;
    task.until(is_verifying).await;
    task.sh("until test -e ~/verifying; do sleep 0.01; done; rm ~/verifying").await;
    task.restart().await;
    task.send(TaskStep::Attempt(order)).await;
    assert_eq!(task.ended().await.state, AttemptState::Lost);
    assert_eq!(task.pod.read("app/b"), "once\n");

    task.send(TaskStep::Attempt(task.order("sh echo again >>b", Some(UNFINISHED)))).await;
    task.until(is_verifying).await;
    task.sh("until test -e ~/verifying; do sleep 0.01; done; rm ~/verifying").await;
    task.send(TaskStep::Stop).await;
    assert_eq!(task.ended().await.changes, Some(Changes { files: 1, insertions: 2, deletions: 0 }));

    let summary: Summary = serde_json::from_str(&task.read(Operation::TaskSummary).await).unwrap();
    assert_eq!(
        summary.attempts.iter().map(|it| it.state).collect::<Vec<_>>(),
        [AttemptState::Lost, AttemptState::Stopped]
    );
    assert!(task.pod.client().get(Operation::ConversationHistory, "talk").await.text().contains("pod was lost"));
}

#[tokio::test]
async fn outside_a_repository_a_task_is_verified_but_has_no_diff_and_nothing_to_deliver() {
    let mut task = Task::start().await;
    task.sh("rm -rf .git").await;

    let undeliverable = task.attempt("sh touch b", None).await;
    assert!(undeliverable.error.unwrap().contains("not a git repository") && !task.pod.path("app/b").exists());

    task.next_run();
    task.send(TaskStep::Attempt(AttemptOrder { delivers: false, ..task.order("sh touch b", Some("test -e b")) })).await;
    assert_eq!(task.ended().await.state, AttemptState::Verified);
    let refusal = task.pod.client().get(Operation::TaskDiff, WORKSPACE).await.error();
    assert!(refusal.message.contains("does not work in a git repository"), "{refusal}");
}
