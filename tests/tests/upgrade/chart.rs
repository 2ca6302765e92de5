//! Upgrades to the current chart. Each returns once the new replicas serve and the old ones are gone.

use ptyard_tests::{program, repository};

use crate::build::setting;

pub async fn upgrade_under_the_same_names() {
    let operator = setting("MOVING_OPERATOR_IMAGE");
    program(&repository("hack/cluster"), &["tag", &setting("CURRENT_OPERATOR_IMAGE"), &operator], "").await.ok();

    // The annotation replaces the operator's pods even if nothing else in the chart has changed.
    install(&operator, &setting("RELEASED_WORKSPACE_IMAGE"), "--set-string podAnnotations.upgraded=true").await;
}

pub async fn upgrade_under_new_names() {
    install(&setting("CURRENT_OPERATOR_IMAGE"), &setting("CURRENT_WORKSPACE_IMAGE"), "").await;
}

async fn install(operator_image: &str, workspace_image: &str, helm_flags: &str) {
    let flags = format!("HELM_FLAGS={helm_flags}");
    program("env", &[&flags, &repository("hack/install-chart"), operator_image, workspace_image], "").await.ok();
}
