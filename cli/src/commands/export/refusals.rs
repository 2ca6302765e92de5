//! Checkpoints, patches and a task's records. A role or a pod from before these existed must still export the rest.

use ptyard_client::Error;
use ptyard_protocol::ApiError;
use ptyard_protocol::error::reason::{NOT_ARCHIVED, RESTART_NEEDED};

/// Makes a refusal count as a missing record, and not a failure, where asking again would not change it.
pub fn excuse(error: Error) -> Error {
    let Error::Api(refusal) = &error else { return error };

    let cause = match (refusal.code, refusal.reason.as_str()) {
        (403, _) => format!("you may not read it: {}", refusal.message),
        (413, _) | (409, "Conflict" | RESTART_NEEDED) => refusal.message.clone(),
        _ => return error,
    };
    ApiError::not_found(cause).into()
}

/// The same for a list of checkpoints. The archive has none from a pod of an earlier release, and its copy of such a
/// pod always counts as behind.
pub fn excuse_list(error: Error) -> Error {
    match error {
        Error::Api(refusal) if refusal.reason == NOT_ARCHIVED => ApiError::not_found(refusal.message).into(),
        other => excuse(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::export::index::{File, State, Volume};

    #[test]
    fn only_what_cannot_be_had_is_excused() {
        let cases = [
            (403, "Forbidden", State::Missing, State::Missing),
            (409, RESTART_NEEDED, State::Missing, State::Missing),
            (409, "Conflict", State::Missing, State::Missing),
            (413, "RequestEntityTooLarge", State::Missing, State::Missing),
            (409, NOT_ARCHIVED, State::Failed, State::Missing),
            (409, "Sleeping", State::Failed, State::Failed),
            (500, "InternalError", State::Failed, State::Failed),
        ];

        for (code, reason, of_patch, of_list) in cases {
            let file = |excuse: fn(Error) -> Error| {
                let error = excuse(Error::Api(ApiError::new(code, reason, "the cause")));
                File::new("a".into(), &Err(error.into()), Volume::Kept)
            };

            assert_eq!(file(excuse).state, of_patch, "{reason}");
            assert_eq!(file(excuse_list).state, of_list, "{reason}");
            assert!(file(excuse).cause.unwrap().contains("the cause"));
        }
    }
}
