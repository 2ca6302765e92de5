//! A Kubernetes Event that is to be recorded.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
use ptyard_api::condition::{self, Condition};

use crate::verdict::Verdict;

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub regarding: ObjectReference,
    pub verdict: Verdict,
}

impl Event {
    pub fn new(object: &impl Resource<DynamicType = ()>, verdict: Verdict) -> Self {
        Self { regarding: Self::reference(object), verdict }
    }

    /// The Event for a verdict whose reason is not the one that `before` gave.
    pub fn transition(object: &impl Resource<DynamicType = ()>, before: &[Condition], now: &Verdict) -> Option<Self> {
        if condition::reason(before).as_ref() == Some(&now.reason) {
            return None;
        }
        Some(Self::new(object, now.clone()))
    }

    /// It leaves out the version, so that repeats about one object count as a series.
    pub fn reference(object: &impl Resource<DynamicType = ()>) -> ObjectReference {
        ObjectReference { resource_version: None, ..object.object_ref(&()) }
    }
}
