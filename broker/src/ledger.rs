//! What each workspace has used, what all have used together, and whether they may go on. No I/O and no clock.
//!
//! Counts only grow. The operator's saved counts and the broker's own are two readings of one counter, so the larger
//! stands, and an update can be repeated.
//!
//! A task's account also says how its delivery stands.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ptyard_protocol::broker::{
    Account, Budget, Failing, Grant, Limit, PullRequestOrder, PullRequestOutcome, Role, Standing, Usage, Window,
};

/// A provider is failing once it has failed this many of a workspace's calls in a row, or has refused its key.
const FAILURES: u32 = 3;
/// How long a count outlasts its workspace's pod, so that an operator which was away still gets it.
const KEPT_SECONDS: u64 = 3600;

#[derive(Default)]
pub struct Ledger {
    budget: Budget,
    period: Option<u64>,
    window: Window,
    /// By the Workspace's UID.
    entries: HashMap<String, Entry>,
    /// The UIDs of those that have changed since the last report.
    unreported: HashSet<String>,
    /// Whether the operator is waiting for one of those changes.
    is_awaited: bool,
}

#[derive(Default)]
struct Entry {
    account: Account,
    budget: Budget,
    /// By provider, since one that works must not hide one that does not.
    failures: HashMap<String, u32>,
    podless_since: Option<u64>,
    order: Option<Arc<PullRequestOrder>>,
}

/// An order that has no final outcome.
pub struct OpenOrder {
    pub uid: String,
    pub workspace: String,
    pub order: Arc<PullRequestOrder>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Spent {
    Workspace(Limit),
    Broker(Limit),
}

/// How a provider answered a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Status(u16),
    NoAnswer,
}

/// What the operator says.
impl Ledger {
    pub fn budget_changed(&mut self, budget: Budget, period: Option<u64>) {
        self.budget = budget;
        self.period = period;
    }

    pub fn window_restored(&mut self, saved: Window) {
        self.window = self.window.latest(saved);
    }

    pub fn granted(&mut self, grant: &Grant) {
        let entry = self.entries.entry(grant.uid.clone()).or_default();
        entry.account.uid = grant.uid.clone();
        entry.account.name = grant.name.clone();
        entry.account.usage = entry.account.usage.latest(grant.usage);
        entry.budget = grant.budget;

        let is_task = grant.role == Role::Task;
        entry.order = grant.pull_request.clone().filter(|_| is_task).map(Arc::new);
        let granted_push = grant.push.as_ref().filter(|_| is_task).map(|push| push.new.clone());
        if entry.account.granted_push != granted_push {
            entry.account.granted_push = granted_push;
            self.unreported.insert(grant.uid.clone());
            self.is_awaited = true;
        }
    }

    /// Only the workspaces with these UIDs have pods now.
    pub fn pods_are(&mut self, uids: &HashSet<&str>, now: u64) {
        for (uid, entry) in &mut self.entries {
            if uids.contains(uid.as_str()) {
                entry.podless_since = None;
                continue;
            }

            entry.podless_since.get_or_insert(now);
            entry.order = None;
            if entry.account.granted_push.take().is_some() {
                self.unreported.insert(uid.clone());
                self.is_awaited = true;
            }
        }
        self.entries.retain(|_, entry| entry.podless_since.is_none_or(|since| now < since + KEPT_SECONDS));
    }
}

/// What calls do.
impl Ledger {
    pub fn check(&mut self, uid: &str, now: u64) -> Result<(), Spent> {
        if let Some(entry) = self.entries.get(uid)
            && let Standing::Spent(limit) = entry.budget.standing(&entry.account.usage)
        {
            return Err(Spent::Workspace(limit));
        }

        let used = self.window(now).usage;
        match self.budget.standing(&used) {
            Standing::Spent(limit) => Err(Spent::Broker(limit)),
            Standing::Within | Standing::NearlySpent(_) => Ok(()),
        }
    }

    /// The refusal ends a task, whose verdict should come with the count that caused it.
    pub fn budget_refused(&mut self, uid: &str) {
        self.is_awaited |= self.unreported.contains(uid);
    }

    pub fn limits_cost(&self, uid: &str) -> bool {
        self.budget.cost.is_some() || self.entries.get(uid).is_some_and(|entry| entry.budget.cost.is_some())
    }

    pub fn charge(&mut self, uid: &str, usage: Usage, now: u64) {
        self.window.usage = self.window(now).usage.plus(usage);
        if let Some(entry) = self.entries.get_mut(uid) {
            entry.account.usage = entry.account.usage.plus(usage);
            self.unreported.insert(uid.into());
        }
    }

    pub fn provider_answered(&mut self, uid: &str, provider: &str, outcome: Outcome) {
        let Some(entry) = self.entries.get_mut(uid) else { return };
        let before = entry.account.failing.clone();

        let status = match outcome {
            Outcome::Status(status) => Some(status),
            Outcome::NoAnswer => None,
        };
        if status.is_some_and(|status| ![401, 429].contains(&status) && status < 500) {
            entry.failures.remove(provider);
            entry.account.failing.take_if(|failing| failing.provider == provider);
        } else {
            let failures = entry.failures.entry(provider.into()).or_default();
            *failures = failures.saturating_add(1);
            if *failures >= FAILURES || status == Some(401) {
                entry.account.failing = Some(Failing { provider: provider.into(), status });
            }
        }

        if entry.account.failing != before {
            self.unreported.insert(uid.into());
        }
    }
}

/// Pull requests.
impl Ledger {
    pub fn open_orders(&self) -> Vec<OpenOrder> {
        let open = |entry: &Entry| {
            let Account { uid, name, pull_request: outcome, .. } = &entry.account;
            let order = entry.order.clone()?;
            let has_ended = outcome.as_ref().is_some_and(|outcome| outcome.is_final && outcome.id == order.id);
            (!has_ended).then(|| OpenOrder { uid: uid.clone(), workspace: name.clone(), order })
        };
        self.entries.values().filter_map(open).collect()
    }

    pub fn order_tried(&mut self, uid: &str, outcome: PullRequestOutcome) {
        let Some(entry) = self.entries.get_mut(uid) else { return };
        let is_replaced = entry.order.as_ref().is_some_and(|order| order.id != outcome.id);

        if !is_replaced && entry.account.pull_request.as_ref() != Some(&outcome) {
            entry.account.pull_request = Some(outcome);
            self.unreported.insert(uid.into());
            self.is_awaited = true;
        }
    }
}

/// What the operator is told.
impl Ledger {
    /// Whether the next report should leave at once.
    pub fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    pub fn window(&mut self, now: u64) -> Window {
        self.window = self.window.at(now, self.period);
        self.window
    }

    /// A new link knows nothing yet.
    pub fn report_all(&mut self) {
        self.unreported = self.entries.keys().cloned().collect();
    }

    pub fn take_unreported(&mut self) -> Vec<Account> {
        self.is_awaited = false;
        let entries = self.unreported.drain().filter_map(|uid| self.entries.get(&uid));
        entries.map(|entry| entry.account.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::broker::PushGrant;

    use super::*;

    fn tokens(input: u64) -> Usage {
        Usage { input, ..Usage::default() }
    }

    fn budget(tokens: u64) -> Budget {
        Budget { tokens: Some(tokens), cost: None }
    }

    fn grant(uid: &str, limit: u64, saved: u64) -> Grant {
        Grant { uid: uid.into(), budget: budget(limit), usage: tokens(saved), ..Grant::default() }
    }

    #[test]
    fn a_workspace_goes_on_from_its_saved_count_until_its_budget_is_raised() {
        let mut ledger = Ledger::default();
        ledger.granted(&grant("a", 100, 90));
        ledger.granted(&grant("b", 100, 0));
        assert_eq!(ledger.check("a", 0), Ok(()));

        ledger.charge("a", tokens(10), 0);
        ledger.granted(&grant("a", 100, 90));
        assert_eq!(ledger.check("a", 0), Err(Spent::Workspace(Limit::Tokens(100))));
        assert_eq!(ledger.check("b", 0), Ok(()));

        ledger.granted(&grant("a", 101, 100));
        assert_eq!(ledger.check("a", 0), Ok(()));
        assert_eq!(ledger.take_unreported()[0].usage, tokens(100));
        assert!(ledger.take_unreported().is_empty());
    }

    #[test]
    fn the_brokers_budget_counts_deleted_workspaces_until_its_period_ends() {
        let mut ledger = Ledger::default();
        ledger.budget_changed(budget(100), Some(86_400));
        ledger.window_restored(Window { since: 86_400, usage: tokens(60) });
        ledger.granted(&grant("deleted", 1000, 0));
        ledger.charge("deleted", tokens(40), 90_000);

        ledger.granted(&grant("new", 1000, 0));
        ledger.pods_are(&["new"].into(), 90_000);
        ledger.pods_are(&["new"].into(), 90_000 + KEPT_SECONDS);

        assert_eq!(ledger.check("new", 172_799), Err(Spent::Broker(Limit::Tokens(100))));
        assert_eq!(ledger.check("new", 172_800), Ok(()));
        assert!(ledger.take_unreported().is_empty());
    }

    #[test]
    fn a_refusal_hurries_only_a_count_that_is_not_reported_yet() {
        let mut ledger = Ledger::default();
        ledger.granted(&grant("a", 100, 0));
        ledger.charge("a", tokens(100), 0);
        assert!(!ledger.is_awaited());

        ledger.budget_refused("a");
        assert!(ledger.is_awaited());

        ledger.take_unreported();
        ledger.budget_refused("a");
        assert!(!ledger.is_awaited());
    }

    #[test]
    fn a_call_that_ends_after_its_pod_is_still_reported() {
        let mut ledger = Ledger::default();
        ledger.granted(&grant("a", 100, 0));
        ledger.pods_are(&HashSet::new(), 0);
        ledger.charge("a", tokens(7), 1);
        ledger.take_unreported();

        ledger.report_all();
        assert_eq!(ledger.take_unreported()[0].usage, tokens(7));
    }

    fn delivering(role: Role, id: &str) -> Grant {
        let push = PushGrant { new: id.into(), ..PushGrant::default() };
        let order = PullRequestOrder { id: id.into(), ..PullRequestOrder::default() };
        Grant { role, push: Some(push), pull_request: Some(order), ..grant("a", 100, 0) }
    }

    #[test]
    fn an_order_is_open_until_its_own_outcome_is_final() {
        let mut ledger = Ledger::default();
        let steps = [("1", "1", false, 1), ("1", "1", true, 0), ("2", "1", true, 1), ("2", "2", true, 0)];

        for (ordered, tried, is_final, open) in steps {
            ledger.granted(&delivering(Role::Task, ordered));
            ledger.order_tried("a", PullRequestOutcome { id: tried.into(), is_final, ..Default::default() });
            ledger.granted(&delivering(Role::Task, ordered));
            assert_eq!(ledger.open_orders().len(), open, "{ordered} {tried} {is_final}");
        }
    }

    #[test]
    fn only_a_task_that_has_a_pod_delivers_and_each_change_is_awaited() {
        let mut ledger = Ledger::default();
        ledger.granted(&delivering(Role::Workspace, "1"));
        assert!(!ledger.is_awaited() && ledger.open_orders().is_empty());

        ledger.granted(&delivering(Role::Task, "1"));
        assert!(ledger.is_awaited());
        assert_eq!(ledger.take_unreported()[0].granted_push.as_deref(), Some("1"));
        ledger.granted(&delivering(Role::Task, "1"));
        assert!(!ledger.is_awaited());

        ledger.pods_are(&HashSet::new(), 0);
        assert!(ledger.is_awaited() && ledger.open_orders().is_empty());
        assert_eq!(ledger.take_unreported()[0].granted_push, None);
    }

    #[test]
    fn a_provider_is_failing_from_its_third_failure_in_a_row_until_it_answers() {
        let mut ledger = Ledger::default();
        ledger.granted(&grant("a", 100, 0));
        let steps = [
            ("p", Outcome::Status(429), None),
            ("p", Outcome::Status(400), None),
            ("p", Outcome::Status(500), None),
            ("p", Outcome::NoAnswer, None),
            ("other", Outcome::Status(200), None),
            ("p", Outcome::Status(429), Some(Some(429))),
            ("other", Outcome::Status(200), Some(Some(429))),
            ("p", Outcome::NoAnswer, Some(None)),
            ("p", Outcome::Status(200), None),
            ("p", Outcome::Status(401), Some(Some(401))),
        ];

        for (index, (provider, outcome, expected)) in steps.into_iter().enumerate() {
            ledger.provider_answered("a", provider, outcome);
            let failing = ledger.entries["a"].account.failing.as_ref();
            assert_eq!(failing.map(|failing| failing.status), expected, "step {index}");
        }
    }
}
