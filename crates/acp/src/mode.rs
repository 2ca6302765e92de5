//! A session's mode, such as `plan`. ACP has two forms of it: `modes`, and a configuration option of the category `mode`.

use agent_client_protocol_schema::v1::AGENT_METHOD_NAMES;
use serde_json::{Value, json};

use crate::json;

/// The one mode that every agent which has it names alike, and in which it does less.
pub(crate) const PLAN: &str = "plan";
/// The longest id of a mode that is remembered.
pub(crate) const ID_BYTES: usize = 256;
/// The category of the option, and its id wherever a session has not shown another.
const MODE: &str = "mode";

fn option(holder: &Value) -> Option<&Value> {
    holder["configOptions"].as_array()?.iter().find(|option| option["category"] == MODE)
}

/// `session` is the agent's answer to opening one.
pub(crate) fn current(session: &Value) -> Option<&str> {
    session["modes"]["currentModeId"].as_str().or_else(|| option(session)?["currentValue"].as_str())
}

/// What a new session takes over from the one that it replaces. That may have been another agent's, whose names for
/// modes allow other things.
pub(crate) fn for_new_session(saved: Option<String>) -> Option<String> {
    saved.filter(|mode| mode == PLAN)
}

/// Keeps that answer true for the clients that join later.
pub(crate) fn set_current(session: &mut Value, mode: &str) {
    if let Some(modes) = session.get_mut("modes") {
        json::set(modes, "currentModeId", mode);
    }
    let options = session.get_mut("configOptions").and_then(Value::as_array_mut).into_iter().flatten();
    for option in options.filter(|option| option["category"] == MODE) {
        json::set(option, "currentValue", mode);
    }
}

/// The method and the parameters, but for the session's id, that change it.
pub(crate) fn request(session: &Value, mode: &str) -> (&'static str, Value) {
    match option(session) {
        Some(option) if !session["modes"].is_object() => {
            (AGENT_METHOD_NAMES.session_set_config_option, json!({"configId": option["id"], "value": mode}))
        }
        _ => (AGENT_METHOD_NAMES.session_set_mode, json!({"modeId": mode})),
    }
}

/// The mode that a client's request asks for.
pub(crate) fn requested<'a>(session: &Value, method: &str, params: &'a Value) -> Option<&'a str> {
    let option_id = option(session).and_then(|option| option["id"].as_str()).unwrap_or(MODE);
    if method == AGENT_METHOD_NAMES.session_set_mode {
        params["modeId"].as_str()
    } else if method == AGENT_METHOD_NAMES.session_set_config_option && params["configId"] == option_id {
        params["value"].as_str()
    } else {
        None
    }
}

/// The mode that a `session/update` announces.
pub(crate) fn announced(update: &Value) -> Option<&str> {
    match update["sessionUpdate"].as_str()? {
        "current_mode_update" => update["currentModeId"].as_str(),
        "config_option_update" => option(update)?["currentValue"].as_str(),
        _ => None,
    }
}
