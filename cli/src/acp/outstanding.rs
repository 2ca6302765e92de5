//! What one thread has under way, and what becomes of it when the connection breaks. No I/O.
//!
//! A prompt carries its turn's id, so sending it again only waits for that turn. That holds with the sidecar that had
//! it first, and with no other: a new pod may have a new volume, and would run it again.

use ptyard_protocol::agent::resume::{self, Join, Position, PromptId, Repeated};
use serde_json::{Value, json};

use super::rpc::{self, TaggedId};

pub struct Outstanding {
    /// The AgentSession's name.
    name: String,
    /// How much of the history the editor has had. A sidecar of the first release never says.
    position: Option<Position>,
    /// The editor's requests that have no answer yet.
    requests: Vec<Request>,
    /// The editor's `session/cancel`, for as long as it is about the prompts that are open.
    cancel: Option<Value>,
    /// The agent's requests that the editor has not answered, by the ids that it knows.
    questions: Vec<Value>,
    /// Each connection numbers its questions anew, so a late answer must not be taken for a later question's.
    connection: u64,
}

struct Request {
    message: Value,
    /// Set for a prompt.
    turn: Option<String>,
    /// Whether it may have reached the sidecar on an earlier connection.
    is_repeat: bool,
}

impl Request {
    fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    fn joins(&self) -> bool {
        matches!(self.method(), rpc::LOAD_SESSION | rpc::RESUME_SESSION)
    }

    fn is_safe_to_repeat(&self) -> bool {
        self.turn.is_some()
            || self.joins()
            || self.method() == rpc::CLOSE_SESSION
            || self.method().starts_with(rpc::SETTER)
    }
}

/// What a message from the sidecar calls for.
#[derive(Default)]
pub struct Received {
    pub for_editor: Option<Value>,
    /// Whether it answers the request that joined the conversation.
    pub has_joined: bool,
    /// The requests that can no longer be answered, since the sidecar is another.
    pub lost: Vec<Value>,
}

impl Outstanding {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            position: None,
            requests: Vec::new(),
            cancel: None,
            questions: Vec::new(),
            connection: 0,
        }
    }

    pub fn is_waiting(&self) -> bool {
        !self.requests.is_empty()
    }

    pub fn position(&self) -> Option<Position> {
        self.position.clone()
    }

    /// Notes a message of the editor's, and returns it as the sidecar is to get it. A late answer is dropped.
    pub fn editor_sent(&mut self, mut message: Value) -> Option<Value> {
        let Some(method) = message["method"].as_str() else {
            let known_as = TaggedId::encode(&self.name, &message["id"]);
            let index = self.questions.iter().position(|question| *question == known_as)?;
            self.questions.remove(index);
            message["id"] = message["id"][1].take();
            return Some(message);
        };

        if method == rpc::CANCEL_SESSION && self.requests.iter().any(|request| request.turn.is_some()) {
            let mut repeat = message.clone();
            resume::put(&mut repeat["params"], &Repeated { repeated: true });
            self.cancel = Some(repeat);
        }
        let turn = (method == rpc::PROMPT).then(|| format!("{:032x}", fastrand::u128(..)));
        if let Some(turn) = turn.clone() {
            resume::put(&mut message["params"], &PromptId { turn });
            self.cancel = None;
        }
        if message.get("id").is_some() {
            self.requests.push(Request { message: message.clone(), turn, is_repeat: false });
        }
        Some(message)
    }

    /// The request with which a new connection joins the conversation: the editor's own, if that has no answer yet.
    pub fn join(&self) -> Value {
        let mut message = match self.requests.iter().find(|request| request.joins()) {
            Some(request) => request.message.clone(),
            None => rpc::own_request(rpc::OWN_JOIN_ID, rpc::RESUME_SESSION, json!({"sessionId": self.name})),
        };

        let repeats = self.requests.iter().filter(|request| request.is_repeat);
        let turns = repeats.filter_map(|request| request.turn.clone()).collect();
        resume::put(&mut message["params"], &Join { position: self.position(), turns });
        message
    }

    /// What a connection sends once it has joined.
    pub fn after_joining(&self) -> Vec<Value> {
        let requests = self.requests.iter().map(|request| request.message.clone());
        requests.chain(self.cancel.clone()).collect()
    }

    pub fn sidecar_sent(&mut self, mut message: Value) -> Received {
        if message.get("method").is_none() {
            return self.answered(message);
        }

        if let Some(id) = message.get("id") {
            message["id"] = self.tag(id);
            self.questions.push(message["id"].clone());
        } else if message["method"] == rpc::CANCEL_REQUEST {
            let known_as = self.tag(&message["params"]["requestId"]);
            self.questions.retain(|question| *question != known_as);
            message = rpc::withdrawal(known_as);
        } else if let Some(position) = message.get_mut("params").and_then(resume::take) {
            return Received { lost: self.advance(Some(position)), for_editor: Some(message), has_joined: false };
        }
        Received { for_editor: Some(message), ..Received::default() }
    }

    fn answered(&mut self, mut response: Value) -> Received {
        let index = self.requests.iter().position(|request| request.message["id"] == response["id"]);
        let request = index.map(|index| self.requests.remove(index));
        if self.requests.iter().all(|request| request.turn.is_none()) {
            self.cancel = None;
        }

        let has_joined = response["id"] == rpc::OWN_JOIN_ID || request.as_ref().is_some_and(Request::joins);
        let lost =
            if has_joined { self.advance(response.get_mut("result").and_then(resume::take)) } else { Vec::new() };
        Received { for_editor: request.map(|_| response), has_joined, lost }
    }

    /// Returns the ids of the prompts that were sent to another sidecar than this one.
    fn advance(&mut self, position: Option<Position>) -> Vec<Value> {
        let is_same_sidecar =
            self.position.as_ref().zip(position.as_ref()).is_some_and(|(old, new)| old.boot == new.boot);
        self.position = position;
        self.give_up_on(|request| request.is_repeat && request.turn.is_some() && !is_same_sidecar)
    }

    /// Withdraws the agent's questions from the editor. Those that are still open are asked again on joining.
    pub fn withdraw_questions(&mut self) -> Vec<Value> {
        self.connection += 1;
        self.questions.drain(..).map(rpc::withdrawal).collect()
    }

    /// After a break: returns the ids of the requests that must fail, and keeps the others for the next connection.
    pub fn keep_repeatable(&mut self) -> Vec<Value> {
        let can_resume = self.position.is_some();
        for request in &mut self.requests {
            request.is_repeat = true;
        }
        self.give_up_on(|request| !(can_resume && request.is_safe_to_repeat()))
    }

    /// Returns the ids of all requests.
    pub fn give_up(&mut self) -> Vec<Value> {
        self.give_up_on(|_| true)
    }

    fn give_up_on(&mut self, is_meant: impl Fn(&Request) -> bool) -> Vec<Value> {
        let given_up = self.requests.extract_if(.., |request| is_meant(request));
        let ids = given_up.map(|mut request| request.message["id"].take()).collect();
        if self.requests.iter().all(|request| request.turn.is_none()) {
            self.cancel = None;
        }
        ids
    }

    fn tag(&self, id: &Value) -> Value {
        TaggedId::encode(&self.name, &json!([self.connection, id]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(boot: &str) -> Value {
        let mut response = rpc::response(&json!(rpc::OWN_JOIN_ID), json!({}));
        resume::put(&mut response["result"], &Position { boot: boot.into(), seq: 7 });
        response
    }

    /// The request 1 is a prompt, and 2 is one that is not known to be safe to repeat.
    fn with_requests(join_response: Value) -> Outstanding {
        let mut outstanding = Outstanding::new("demo");
        outstanding.sidecar_sent(join_response);
        outstanding.editor_sent(json!({"id": 1, "method": rpc::PROMPT, "params": {}}));
        outstanding.editor_sent(json!({"id": 2, "method": "_other", "params": {}}));
        outstanding
    }

    #[test]
    fn a_prompt_and_its_cancel_go_again_to_the_same_sidecar() {
        let mut outstanding = with_requests(joined("a"));
        let first = outstanding.after_joining().remove(0);
        let mut cancel = outstanding.editor_sent(json!({"method": rpc::CANCEL_SESSION, "params": {}})).unwrap();
        resume::put(&mut cancel["params"], &Repeated { repeated: true });

        assert_eq!(outstanding.keep_repeatable(), [2]);
        let join: Join = resume::take(&mut outstanding.join()["params"]).unwrap();
        assert_eq!(join.position.unwrap().seq, 7);
        assert_eq!(json!(join.turns), json!([first["params"]["_meta"]["ptyard.dev"]["turn"]]));

        assert!(outstanding.sidecar_sent(joined("a")).lost.is_empty());
        assert_eq!(outstanding.after_joining(), [first, cancel]);
    }

    #[test]
    fn a_prompt_never_goes_again_to_another_sidecar_or_to_one_that_cannot_resume() {
        let mut replaced = with_requests(joined("a"));
        replaced.keep_repeatable();
        assert_eq!(replaced.sidecar_sent(joined("b")).lost, [1]);
        assert!(replaced.after_joining().is_empty());

        let mut released = with_requests(rpc::response(&json!(rpc::OWN_JOIN_ID), json!({})));
        assert_eq!(released.keep_repeatable(), [1, 2]);
    }

    #[test]
    fn an_answer_to_a_withdrawn_question_answers_no_later_one() {
        let mut outstanding = Outstanding::new("demo");
        let ask = |outstanding: &mut Outstanding| {
            let asked = outstanding.sidecar_sent(json!({"id": 1, "method": "ask"})).for_editor.unwrap();
            json!({"id": TaggedId::decode(&asked["id"]).unwrap().original, "result": "yes"})
        };

        let late = ask(&mut outstanding);
        assert_eq!(outstanding.withdraw_questions().len(), 1);
        let current = ask(&mut outstanding);

        assert_eq!(outstanding.editor_sent(late), None);
        assert_eq!(outstanding.editor_sent(current), Some(json!({"id": 1, "result": "yes"})));
    }
}
