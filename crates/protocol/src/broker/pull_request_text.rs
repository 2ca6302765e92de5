//! The title and the body of a task's pull request.
//!
//! What an agent or a user wrote goes in a code block, which keeps HTML, images and links from being rendered. That is
//! not enough: GitLab looks for closing keywords in the raw description, and a squash merge makes it a commit message.
//! So each mention, reference and quick action is also broken by a character that does not show.

use super::usage::Usage;

/// GitHub has the shortest body, of 65,536 characters. These are lower, since every order must fit on the link.
const SUMMARY_BYTES: usize = 8 * 1024;
const COMMAND_BYTES: usize = 1024;
/// GitLab and Gitea take 255 characters.
const NAME_BYTES: usize = 200;
/// A code block does not wrap by itself.
const COLUMNS: usize = 100;

const WORD_JOINER: char = '\u{2060}';
/// Followed by a number, each of these refers to an issue or a pull request, or escapes a character of such a reference.
const BEFORE_NUMBER: [&str; 13] = [
    "%",
    "#x",
    "#",
    "!",
    "gh-",
    "/issues/",
    "/incident/",
    "/work_items/",
    "/pull/",
    "/pulls/",
    "/merge_requests/",
    "[issue:",
    "[work_item:",
];
/// After `[`, each of these keeps CI from running on a commit.
const SKIPS_CI: [&str; 4] = ["skip", "ci skip", "no ci", "actions skip"];

/// What a pull request says of its task.
#[derive(Debug, Clone, Copy)]
pub struct TaskSummary<'a> {
    pub name: &'a str,
    /// The agent's last message.
    pub summary: &'a str,
    /// The command that passed on the delivered tree. Nothing if the task has none.
    pub verify: Option<&'a str>,
    pub attempts: u32,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PullRequestText {
    pub title: String,
    pub body: String,
}

impl PullRequestText {
    pub fn new(task: &TaskSummary) -> Self {
        let name: String = task.name.chars().filter(|it| it.is_ascii_alphanumeric() || "-.".contains(*it)).collect();
        let name = shortened(defused(&name), NAME_BYTES);

        let summary = match task.summary.trim() {
            "" => "The agent gave none.".into(),
            summary => code_block(&wrapped(summary), SUMMARY_BYTES),
        };
        let verify = match task.verify {
            Some(command) => format!("Passed on this tree:\n\n{}", code_block(command.trim(), COMMAND_BYTES)),
            None => "Not verified: the task has no `verify` command.".into(),
        };
        let cost = if task.usage.cost.0 == 0 { "not priced".into() } else { task.usage.cost.to_string() };

        let body = format!(
            "Delivered by ptyard for the task `{name}`.\n\n\
             ### The agent's summary\n\n{summary}\n\n\
             ### Verify\n\n{verify}\n\n\
             ### Usage\n\n- Attempts: {}\n- Tokens: {}\n- Cost: {cost}\n",
            task.attempts,
            task.usage.total(),
        );
        Self { title: format!("Task {name}"), body }
    }
}

fn code_block(text: &str, limit: usize) -> String {
    format!("```text\n{}\n```", shortened(defused(text), limit))
}

fn shortened(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        let end = (0..=limit).rfind(|end| text.is_char_boundary(*end)).unwrap_or_default();
        text.truncate(end);
        text.push('…');
    }
    text
}

/// Breaks long lines at spaces.
fn wrapped(text: &str) -> String {
    let mut result = String::new();
    let mut column = 0;

    for word in text.split_inclusive([' ', '\n']) {
        if column > 0 && column + word.trim_end().chars().count() > COLUMNS {
            result.truncate(result.trim_end_matches(' ').len());
            result.push('\n');
            column = 0;
        }
        result.push_str(word);
        column = if word.ends_with('\n') { 0 } else { column + word.chars().count() };
    }
    result
}

fn defused(text: &str) -> String {
    let text: String = text.chars().filter(|character| is_kept(*character)).collect();

    let mut result = String::new();
    for (index, character) in text.char_indices() {
        let (before, after) = text.split_at(index);
        if takes_effect(before, after) {
            result.push(WORD_JOINER);
        }
        result.push(character);
    }
    result
}

/// Not control characters, nor those that change the direction of text.
fn is_kept(character: char) -> bool {
    let is_directional = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    matches!(character, '\n' | '\t') || !(character.is_control() || is_directional)
}

/// Whether a forge might act on the text where these two parts meet.
fn takes_effect(before: &str, after: &str) -> bool {
    let is_mention = before.ends_with('@') && !after.starts_with(char::is_whitespace);
    let is_fence = before.ends_with("``") && after.starts_with('`');
    let is_quick_action = after.starts_with('/') && starts_line(before);
    let is_reference = after.starts_with(|character: char| character.is_ascii_digit()) && starts_reference(before);
    let skips_ci = before.ends_with('[') && SKIPS_CI.iter().any(|word| is_word(after.get(..word.len()), word));

    is_mention || is_fence || is_quick_action || is_reference || skips_ci
}

fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

fn starts_reference(before: &str) -> bool {
    // The key of an issue in another tracker, such as PROJECT-12.
    let key = before.strip_suffix('-').map(|key| key.trim_end_matches(|it: char| it.is_ascii_digit() || it == '_'));
    let is_key = key.is_some_and(|key| key.ends_with(|character: char| character.is_ascii_uppercase()));

    is_key || BEFORE_NUMBER.iter().any(|word| is_word(before.get(before.len().saturating_sub(word.len())..), word))
}

fn is_word(text: Option<&str>, word: &str) -> bool {
    text.is_some_and(|text| text.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::Money;

    fn text(summary: &str, verify: Option<&str>) -> PullRequestText {
        let usage = Usage { input: 1000, output: 200, cost: Money(420_000_000), ..Usage::default() };
        PullRequestText::new(&TaskSummary { name: "fix-typos", summary, verify, attempts: 2, usage })
    }

    #[test]
    fn it_says_what_was_done_what_passed_and_what_it_cost() {
        let PullRequestText { title, body } = text("Fixed two typos in src/a.rs:12.\n", Some("make test"));

        assert_eq!(title, "Task fix-typos");
        assert!(body.contains("\n```text\nFixed two typos in src/a.rs:12.\n```\n"), "{body}");
        assert!(body.contains("Passed on this tree:\n\n```text\nmake test\n```\n"), "{body}");
        assert!(body.ends_with("- Attempts: 2\n- Tokens: 1200\n- Cost: 0.42\n"), "{body}");
        assert!(text("", None).body.contains("The agent gave none.\n\n### Verify\n\nNot verified"));
    }

    #[test]
    fn whatever_a_forge_would_act_on_is_broken() {
        let cases = [
            ("cc @all and @org/team @ noon", "cc @|all and @|org/team @ noon"),
            ("Closes #1, a/b#2, !3, gh-4 and KEY2-5", "Closes #|1, a/b#|2, !|3, gh-|4 and KEY2-|5"),
            ("Fixes https://git.test/a/b/-/issues/7", "Fixes https://git.test/a/b/-/issues/|7"),
            ("Fixes https://git.test/a/b/%69&#x73;sues/7", "Fixes https://git.test/a/b/%|69&#x|73;sues/7"),
            ("Closes [issue:8]", "Closes [issue:|8]"),
            ("/merge\n  /approve\na/b", "|/merge\n  |/approve\na/b"),
            ("a\n\r/merge #\u{0}1", "a\n|/merge #|1"),
            ("````\n<img src=x>", "``|`|`\n<img src=x>"),
            ("[Skip CI] \u{202e}[é]", "[|Skip CI] [é]"),
            ("# Done! utf-8 `x`", "# Done! utf-8 `x`"),
        ];

        for (given, expected) in cases {
            assert_eq!(defused(given).replace(WORD_JOINER, "|"), expected);
        }
    }

    #[test]
    fn long_text_is_wrapped_and_cut_inside_its_block() {
        let long = "é``` /close @a ".repeat(10_000);
        let body = text(&long, Some(&long)).body;

        assert!(body.len() < 10 * 1024);
        assert_eq!(body.matches("```").count(), 4);
        assert_eq!(body.matches("…\n```\n").count(), 2);
        assert!(body.lines().count() > 50 && !body.contains("\n/"));
    }
}
