"""What OpenAI's two formats share: the key, the errors and the model list."""

from script import Fail
from wire import MODEL, RETRY_AFTER_SECONDS, Api, Json

MODELS: Json = {
    "object": "list",
    "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": "ptyard"}],
}
ERROR_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}


def error(failure: Fail) -> Json:
    if failure.status == 429:
        # The type of a rate limit is the resource that ran out.
        kind = "requests"
    elif failure.status >= 500:
        kind = "server_error"
    else:
        kind = "invalid_request_error"
    code = ERROR_CODES.get(failure.status)
    return {"error": {"message": failure.message, "type": kind, "param": None, "code": code}}


API = Api(
    key_headers=("authorization",),
    rate_limit_headers={
        "x-ratelimit-remaining-requests": "0",
        "x-ratelimit-reset-requests": f"{RETRY_AFTER_SECONDS}s",
    },
    error=error,
)
