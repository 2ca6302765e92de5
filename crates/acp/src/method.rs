//! The ACP methods that the bridge treats specially. It passes on all others.

use agent_client_protocol_schema::v1::{AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT};

/// The schema crate has this name only behind a feature.
const SESSION_FORK: &str = "session/fork";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Initialize,
    NewSession,
    LoadSession,
    ResumeSession,
    CloseSession,
    /// `session/list`, `session/fork` and `session/delete`.
    OtherSessions,
    Prompt,
    Cancel,
    Update,
    RequestPermission,
    ReadFile,
    WriteFile,
    CreateTerminal,
    Terminal(TerminalMethod),
    /// The rest of `terminal/*` and `fs/*`, which an editor would serve from its own machine.
    ClientMachine,
    /// `$/*`. These name request ids, which mean nothing on another connection.
    Connection,
    Other,
}

/// What an agent can ask of a terminal that it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TerminalMethod {
    Output,
    WaitForExit,
    Kill,
    Release,
}

impl Method {
    pub fn of(name: &str) -> Self {
        const NAMES: [(&str, Method); 19] = [
            (CLIENT.session_update, Method::Update),
            (CLIENT.session_request_permission, Method::RequestPermission),
            (CLIENT.fs_read_text_file, Method::ReadFile),
            (CLIENT.fs_write_text_file, Method::WriteFile),
            (CLIENT.terminal_create, Method::CreateTerminal),
            (CLIENT.terminal_output, Method::Terminal(TerminalMethod::Output)),
            (CLIENT.terminal_wait_for_exit, Method::Terminal(TerminalMethod::WaitForExit)),
            (CLIENT.terminal_kill, Method::Terminal(TerminalMethod::Kill)),
            (CLIENT.terminal_release, Method::Terminal(TerminalMethod::Release)),
            (AGENT.initialize, Method::Initialize),
            (AGENT.session_new, Method::NewSession),
            (AGENT.session_load, Method::LoadSession),
            (AGENT.session_resume, Method::ResumeSession),
            (AGENT.session_close, Method::CloseSession),
            (AGENT.session_list, Method::OtherSessions),
            (AGENT.session_delete, Method::OtherSessions),
            (SESSION_FORK, Method::OtherSessions),
            (AGENT.session_prompt, Method::Prompt),
            (AGENT.session_cancel, Method::Cancel),
        ];

        for (known, method) in NAMES {
            if name == known {
                return method;
            }
        }
        match name.split_once('/') {
            Some(("terminal" | "fs", _)) => Self::ClientMachine,
            Some(("$", _)) => Self::Connection,
            _ => Self::Other,
        }
    }
}
