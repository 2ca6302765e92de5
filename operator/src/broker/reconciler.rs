//! Reconciles one AccessBroker: take its reports, tell it the rules and the grants, plan, apply, report.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::{AccessBroker, Reason, Workspace, WorkspaceTemplate};
use ptyard_cluster::cache::{BrokerPod, Family, Head, Member};
use ptyard_protocol::broker::{EgressRefusal, Grant, Report, Window};
use tokio::sync::Notify;

use super::manifests::object_name;
use super::observed::Observed;
use super::view::{BrokerView, broker_of};
use super::{grants, planner, rules};
use crate::broker_link::{BrokerAddress, BrokerLink, Instructions};
use crate::clock::Timer;
use crate::environment::{Environment, Event, Object, Result, Write};
use crate::ownership::{is_deleting, is_owned_by};
use crate::reconcile::{Action, Context, Executor, Next, Outcome, Purpose, Reconciler, Step};
use crate::verdict::Verdict;

pub struct BrokerReconciler<E> {
    context: Arc<Context<E>>,
    namespace: String,
    name: String,
    wake: Arc<Notify>,
    executor: Executor<E>,
    /// All below is about the AccessBroker with this UID.
    uid: Option<String>,
    generation: Option<i64>,
    link: Option<BrokerLink>,
    /// The link's latest, without its accounts and refusals.
    report: Option<Report>,
    window: Window,
    /// The pod, or the lack of one, for which the certificate's Secret was last made sure of.
    certified: Option<Option<String>>,
    /// What its workspaces were last woken for.
    revision: String,
}

impl<E: Environment> Reconciler for BrokerReconciler<E> {
    const KIND: &'static str = "AccessBroker";

    async fn reconcile(&mut self) -> Result<Next> {
        let view = self.view();
        let users = self.users();
        self.executor.begin(view.broker.as_deref().map(Event::reference));
        self.note_spec(view.broker.as_deref());

        let is_wanted = view.broker.is_some() || !users.is_empty() || self.is_named();
        let confinement = view.confinement().filter(|_| view.broker.is_some() || !users.is_empty());
        if let Some(step) = &confinement {
            self.executor.run(step).await;
        }

        let mut timer = Timer::default();
        if let Some(broker) = view.broker {
            timer = self.reconcile_broker(broker, &users, confinement).await;
        } else if !is_wanted {
            let Some(policy) = view.policy else { return Ok(Next::Finished) };
            self.executor.run(&Step::new(Purpose::DeletePolicy, Write::delete(&*policy))).await;
        }

        self.wake_users(&users);
        self.executor.finish(timer)
    }
}

impl<E: Environment> BrokerReconciler<E> {
    pub fn new(context: Arc<Context<E>>, namespace: String, name: String, wake: Arc<Notify>) -> Self {
        Self {
            executor: Executor::new(context.clone(), namespace.clone()),
            context,
            namespace,
            name,
            wake,
            uid: None,
            generation: None,
            link: None,
            report: None,
            window: Window::default(),
            certified: None,
            revision: String::new(),
        }
    }

    fn view(&self) -> BrokerView {
        BrokerView::observe(&self.context.environment, &self.namespace, &self.name)
    }

    fn family(&self, head: Head) -> Family {
        Family { namespace: self.namespace.clone(), head }
    }

    /// The pods that were made for it.
    fn users(&self) -> Vec<Arc<Pod>> {
        self.context.environment.find(&self.namespace, |pod| broker_of(pod) == Some(&self.name))
    }

    /// Whether a pod may be about to be made for it.
    fn is_named(&self) -> bool {
        let environment = &self.context.environment;
        let name = Some(&self.name);
        let workspaces = environment.find::<Workspace>(&self.namespace, |it| it.spec.fields.broker.as_ref() == name);
        let is_in_template =
            |it: &WorkspaceTemplate| it.spec.workspace.as_ref().and_then(|it| it.broker.as_ref()) == name;
        !workspaces.is_empty() || !environment.find(&self.namespace, is_in_template).is_empty()
    }

    fn note_spec(&mut self, broker: Option<&AccessBroker>) {
        let uid = broker.and_then(ResourceExt::uid);
        if self.uid != uid {
            self.take_reports();
            self.uid = uid;
            self.link = None;
            self.report = None;
            self.window = Window::default();
            self.certified = None;
        }

        let generation = broker.and_then(|broker| broker.metadata.generation);
        if self.generation != generation {
            self.generation = generation;
            self.executor.spec_changed();
        }
    }

    async fn reconcile_broker(
        &mut self,
        broker: Arc<AccessBroker>,
        users: &[Arc<Pod>],
        confinement: Option<Step>,
    ) -> Timer {
        let pod = self.keep_link();
        let grants = grants::grants(&self.context, users);
        let observed = self.observe(broker, pod, grants.len());
        self.instruct(&observed, grants);

        let certificate = self.certify(&observed).await;
        let plan = planner::plan(&observed);
        for step in &plan.steps {
            self.executor.run(step).await;
        }

        let failures = self.executor.failures();
        let verdict = failures.verdict(confinement.iter().chain(&certificate).chain(&plan.steps)).or(plan.verdict);
        let is_announced = verdict.as_ref().is_some_and(|verdict| failures.has_announced(verdict));
        if let Some(step) = planner::report(&observed, verdict.as_ref(), is_announced) {
            self.executor.run(&step).await;
        }
        plan.timer
    }

    /// Gives the pod that counts. The link stays with one that is stopping for as long as that answers, and the next is
    /// told nothing meanwhile, so the next goes on from the last one's final count.
    fn keep_link(&mut self) -> Option<Arc<BrokerPod>> {
        // In this order, so that no report of a link that has ended is left behind.
        let is_connected = self.link.as_ref().is_some_and(|link| link.outage().is_none());
        self.take_reports();

        let mut pods = self.context.environment.members::<BrokerPod>(&self.family(Head::Broker(self.name.clone())));
        let is_linked = |pod: &BrokerPod| {
            self.link.as_ref().is_some_and(|link| pod.metadata.uid.as_ref() == Some(&link.address.pod_uid))
        };
        pods.retain(|pod| !matches!(pod.status.phase.as_deref(), Some("Failed" | "Succeeded")));
        pods.sort_by_key(|pod| (!(is_connected && is_linked(pod)), is_deleting(&**pod), pod.creation_timestamp()));
        let pod = pods.into_iter().next();

        let address = pod.as_deref().zip(self.uid.as_deref()).and_then(|(pod, uid)| BrokerAddress::of(pod, uid));
        if self.link.as_ref().map(|link| &link.address) != address.as_ref() {
            self.link = address.map(|address| self.context.environment.open_broker_link(address, self.wake.clone()));
            self.report = None;
        }
        pod
    }

    fn take_reports(&mut self) {
        while let Some(mut report) = self.link.as_mut().and_then(BrokerLink::next_report) {
            let environment = &self.context.environment;
            let mut counted = Vec::new();
            for account in std::mem::take(&mut report.accounts) {
                let workspace = environment.get::<Workspace>(&self.namespace, &account.name);
                if let Some(workspace) = workspace.filter(|workspace| workspace.uid().as_ref() == Some(&account.uid)) {
                    self.context.counts.note(&workspace, account);
                    counted.push(self.family(workspace.head()));
                }
            }
            environment.wake(counted);

            for refusal in std::mem::take(&mut report.refusals) {
                self.record_refusal::<Workspace>(&refusal);
                self.record_refusal::<WorkspaceTemplate>(&refusal);
            }
            self.window = self.window.latest(report.window);
            self.report = Some(report);
        }
    }

    fn record_refusal<K: Object>(&self, refusal: &EgressRefusal) {
        let environment = &self.context.environment;
        if let Some(owner) = environment.get::<K>(&self.namespace, &refusal.name)
            && owner.uid().as_ref() == Some(&refusal.uid)
        {
            environment.record(Event::new(&*owner, Verdict::troubled(Reason::EgressRefused, &refusal.message)));
        }
    }

    fn observe(&mut self, broker: Arc<AccessBroker>, pod: Option<Arc<BrokerPod>>, grants: usize) -> Observed {
        self.window = self.window.latest(planner::stored_window(&broker));
        let environment = &self.context.environment;
        // A signature, so that the name changes with the authority that the certificate is from.
        let suffix = environment.token(&broker.uid().unwrap_or_default(), "certificate");

        let link = self.link.as_ref().and_then(|link| match link.outage() {
            Some(outage) => Some(Err(outage)),
            None => self.report.clone().map(Ok),
        });
        Observed {
            now: environment.now(),
            pod_options: self.context.pod_options.clone(),
            checked: rules::check(&broker),
            deployment: self.owned(&broker),
            service: self.owned(&broker),
            ingress_policy: self.owned(&broker),
            certificate: format!("{}-tls-{}", object_name(&self.name), &suffix[..8]),
            window: self.window,
            broker,
            pod,
            link,
            grants,
        }
    }

    fn owned<K: Object>(&self, broker: &AccessBroker) -> Option<Arc<K>> {
        let object = self.context.environment.get::<K>(&self.namespace, &object_name(&self.name))?;
        is_owned_by(&*object, broker).then_some(object)
    }

    fn instruct(&self, observed: &Observed, grants: BTreeMap<String, Grant>) {
        if let Some(link) = &self.link {
            link.instruct(Instructions { rules: observed.checked.rules.clone(), window: observed.window, grants });
        }
    }

    /// The operator cannot read Secrets, so it creates this one again for each pod, which fails if it exists.
    async fn certify(&mut self, observed: &Observed) -> Option<Step> {
        let pod_uid = observed.pod.as_ref().and_then(|pod| pod.uid());
        if self.certified.as_ref() == Some(&pod_uid) {
            return None;
        }

        let action = Action::CreateBrokerCertificate(observed.broker.clone(), observed.certificate.clone());
        let step = Step::new(Purpose::CreateBrokerCertificate, action);
        if let Outcome::Done(_) = self.executor.run(&step).await {
            self.certified = Some(pod_uid);
        }
        Some(step)
    }

    fn wake_users(&mut self, users: &[Arc<Pod>]) {
        let revision = self.view().revision();
        if self.revision != revision {
            self.revision = revision;
            self.context.environment.wake(users.iter().map(|pod| self.family(pod.head())).collect());
        }
    }
}
