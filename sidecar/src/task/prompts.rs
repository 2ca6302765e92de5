//! What the agent is told at the start of each attempt.

use ptyard_protocol::link::AttemptOrder;
use ptyard_protocol::task::{Attempt, AttemptState, FEEDBACK_BYTES};

use super::records::end_of;

/// `before` is the latest attempt on record, and `log` what its verify printed.
pub fn for_attempt(run: u32, order: &AttemptOrder, before: Option<&Attempt>, log: &str) -> String {
    if order.number == 1 {
        return order.prompt.clone();
    }

    let is_previous = |attempt: &&Attempt| attempt.run == run && attempt.number + 1 == order.number;
    match before.filter(is_previous).map(|attempt| attempt.state) {
        Some(AttemptState::VerifyFailed) => after_failed_verify(order.verify.as_deref().unwrap_or_default(), log),
        _ => after_loss(&order.prompt),
    }
}

fn after_failed_verify(verify: &str, log: &str) -> String {
    let output = end_of(log, FEEDBACK_BYTES);
    let which = if output.len() < log.len() { "The end of its output" } else { "Its output" };
    format!(
        "The task is not done yet, because its check has failed. Fix the cause, and do not weaken the check.\n\n\
         The check:\n{}\n\n{which}:\n{}",
        fenced(verify),
        fenced(output),
    )
}

/// It repeats the task, which may never have reached the agent.
fn after_loss(prompt: &str) -> String {
    format!(
        "The workspace's pod was lost during the last attempt at this task, with all its processes. Look at what the \
         files hold now, and finish the task.\n\nThe task:\n{prompt}"
    )
}

/// No line of the text can close the fence.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prompt(number: u32, before: Option<(u32, u32, AttemptState)>, log: &str) -> String {
        let order =
            AttemptOrder { number, prompt: "Fix it.".into(), verify: Some("make".into()), ..Default::default() };
        let before = before.map(|(run, number, state)| Attempt { run, number, state, ..Attempt::default() });
        for_attempt(2, &order, before.as_ref(), log)
    }

    #[test]
    fn the_agent_hears_what_came_of_the_attempt_just_before_and_of_no_other() {
        use AttemptState::{Lost, VerifyFailed};

        assert_eq!(prompt(1, Some((1, 3, VerifyFailed)), "1 failed"), "Fix it.");
        assert!(
            prompt(2, Some((2, 1, VerifyFailed)), "1 failed\n")
                .ends_with("make\n```\n\nIts output:\n```\n1 failed\n```")
        );
        for before in [None, Some((2, 2, Lost)), Some((2, 1, VerifyFailed)), Some((1, 2, VerifyFailed))] {
            let text = prompt(3, before, "1 failed");
            assert!(text.contains("pod was lost") && text.ends_with("\nFix it."), "{text}");
        }
    }

    #[test]
    fn long_output_gives_its_end_and_stays_in_its_fence() {
        let log = "é".repeat(FEEDBACK_BYTES) + "\n````\nend";

        let text = prompt(2, Some((2, 1, AttemptState::VerifyFailed)), &log);

        assert!(text.contains("The end of its output:\n`````\né") && text.ends_with("\nend\n`````"));
        assert!(text.len() < FEEDBACK_BYTES + 500);
    }
}
