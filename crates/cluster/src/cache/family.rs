//! The groups in which objects are indexed and reconciled.

/// Objects that are reconciled together: a Workspace with its pod, claim, Shells, AgentSessions and the AgentTask of its
/// name, a template with its warm pool, or an AccessBroker with what runs it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Family {
    pub namespace: String,
    pub head: Head,
}

/// The object that a family belongs to, by name. It need not exist.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Head {
    Workspace(String),
    Template(String),
    Broker(String),
    /// The order in which the namespace's AgentTasks start. No object belongs to it.
    Queue,
    /// The namespace's PodDisruptionBudgets that are not ptyard's. Any of them may select a workspace's pod.
    OtherBudgets,
    /// The namespace's NetworkPolicies that are not a broker's. Any of them may give a workspace's pod a way out.
    OtherPolicies,
    /// The namespace's objects that cannot be decoded, and so cannot say where they belong.
    Undecodable,
}
