//! Errors as one line of text, for logs and status messages.

/// An error with its causes, on one line. A cause that the text already holds is not repeated.
pub fn describe(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();

    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }

    text
}

/// What the API server said, without the client library's wrapping.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => describe(other),
    }
}
