//! What must hold in whatever order things happen.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use ptyard_acp::profile::opencode::{OwnConfig, Verdict};
use ptyard_acp::{Moment, Origin, Ticket};
use ptyard_protocol::agent::Event;
use ptyard_protocol::link::Policy;
use serde_json::json;

use crate::sim::{Sim, Step, id};

const STEPS: [Step; 8] = [
    Step::Initialize,
    Step::OpenSession,
    Step::Confirm,
    Step::Flush,
    Step::Check,
    Step::Count,
    Step::Checkpoint,
    Step::Exit,
];

#[derive(Debug, Clone, Copy)]
enum Action {
    Prompt,
    Cancel,
    Join,
    Approve,
    SetPolicy(Policy),
    StopAgent,
    AgentAnswers,
    AgentAsks,
    AgentDies,
    AgentHasOwnRules,
    DelayEnds,
    Seconds(u64),
}

/// Those that make progress come more often, so that turns get far.
const ACTIONS: [Action; 20] = [
    Action::Prompt,
    Action::Prompt,
    Action::Cancel,
    Action::Join,
    Action::Approve,
    Action::SetPolicy(Policy::Ask),
    Action::SetPolicy(Policy::Allow),
    Action::StopAgent,
    Action::AgentAnswers,
    Action::AgentAnswers,
    Action::AgentAnswers,
    Action::AgentAsks,
    Action::AgentDies,
    Action::AgentHasOwnRules,
    Action::DelayEnds,
    Action::DelayEnds,
    Action::DelayEnds,
    Action::Seconds(1),
    Action::Seconds(5),
    Action::Seconds(400),
];

/// `number` is new for each action. Returns the ticket that it took, if any.
fn perform(sim: &mut Sim, action: Action, name: &str, number: u64) -> Option<Ticket> {
    let ticket = Ticket(number);
    match action {
        Action::Prompt => {
            return sim.try_prompt(name, &number.to_string(), Origin::Client(ticket)).ok().map(|_| ticket);
        }
        Action::Join => {
            sim.event(|bridge, _| bridge.need_session(&id(name), ticket));
            return Some(ticket);
        }
        Action::Cancel => drop(sim.cancel(name, None)),
        Action::Approve => {
            for permission in sim.pending(name) {
                sim.decide(name, &permission, "once").unwrap();
            }
        }
        Action::SetPolicy(policy) => sim.set_policy("edit", policy),
        Action::StopAgent => sim.event(|bridge, _| bridge.stop_agent()),
        Action::AgentAnswers if !sim.calls.is_empty() => answer_oldest(sim),
        Action::AgentAsks if sim.is_running => sim.ask(name, number, json!({"kind": "edit"})),
        Action::AgentDies if sim.is_running => sim.exit(1),
        Action::AgentAnswers | Action::AgentAsks | Action::AgentDies => {}
        Action::AgentHasOwnRules => sim.verdicts.push_back(Ok(Verdict::Restart(OwnConfig::default()))),
        Action::DelayEnds if sim.is_ending => sim.exit(0),
        Action::DelayEnds => drop(sim.complete_oldest()),
        Action::Seconds(seconds) => sim.pass(Duration::from_secs(seconds)),
    }
    None
}

fn answer_oldest(sim: &mut Sim) {
    let result = sim.usual_result(&sim.calls[0]).map_or(json!({"stopReason": "end_turn"}), |(_, result)| result);
    sim.answer_call(0, Ok(result));
}

/// Lets the agent and the volume finish all that they were asked, with no time passing.
fn let_everything_finish(sim: &mut Sim) {
    sim.delayed.clear();
    sim.run();
    loop {
        if !sim.calls.is_empty() {
            answer_oldest(sim);
        } else if !sim.complete_oldest() {
            return;
        }
    }
}

proptest! {
    #[test]
    fn every_turn_ends_once_nothing_is_sent_twice_and_nobody_waits_for_ever(
        is_opencode: bool,
        delayed in proptest::sample::subsequence(&STEPS[..], 0..=STEPS.len()),
        actions in proptest::collection::vec((select(&ACTIONS[..]), select(&["a", "b"][..])), 0..80),
    ) {
        let mut sim = Sim::new();
        sim.delayed = delayed;
        if is_opencode {
            sim.handshake["agentInfo"] = json!({"name": "opencode"});
        }

        let mut tickets = Vec::new();
        for (number, (action, name)) in (0..).zip(&actions) {
            tickets.extend(perform(&mut sim, *action, name, number));
        }
        let_everything_finish(&mut sim);

        prop_assert!(!sim.bridge.is_working());
        prop_assert_eq!(Vec::from_iter(sim.answers.keys().copied()), tickets);
        prop_assert_eq!(BTreeSet::from_iter(sim.prompted()).len(), sim.prompted().len());
        for request in 0..actions.len() as u64 {
            prop_assert!(sim.responses(request).len() <= 1);
        }

        let mut recorded = BTreeSet::new();
        for (moment, turn) in &sim.checkpoints {
            match moment {
                Moment::Before => prop_assert!(recorded.insert(turn)),
                Moment::After => prop_assert!(recorded.remove(turn)),
            }
        }
        prop_assert!(recorded.is_empty(), "{:?}", recorded);
        for turn in sim.prompted() {
            prop_assert!(sim.checkpoints.contains(&(Moment::Before, turn.into())));
        }

        for history in sim.history.values() {
            let mut open = BTreeSet::new();
            for entry in history {
                match entry {
                    Event::Prompt { turn, .. } => prop_assert!(open.insert(turn)),
                    Event::PermissionRequested { permission } => prop_assert!(open.insert(&permission.id)),
                    Event::TurnStarted { turn } => prop_assert!(open.contains(turn)),
                    Event::TurnEnded { turn: id, .. } | Event::PermissionAnswered { id, .. } => {
                        prop_assert!(open.remove(id));
                    }
                    _ => {}
                }
            }
            prop_assert!(open.is_empty(), "{:?}", open);
        }
    }
}
