// Everything that the SDK throws, apart from an AbortSignal's reason and errors in its arguments.
import type { Status } from "./generated/wire.js";

export class PtyardError extends Error {
  override name = this.constructor.name;
}

/** The credentials cannot be loaded, or do not serve for this call. */
export class ConfigError extends PtyardError {}

/** The connection failed or broke, so the call may have taken effect. */
export class TransportError extends PtyardError {
  static from(cause: unknown): TransportError {
    return new TransportError(`the connection failed: ${messageOf(cause)}`, { cause });
  }
}

/** The server sent something that the API does not allow. */
export class ProtocolError extends PtyardError {}

/** An answer is larger than the client may hold. */
export class AnswerTooLargeError extends PtyardError {
  constructor(readonly maxBytes: number) {
    super(`the answer is larger than the limit of ${maxBytes.toLocaleString("en")} bytes`);
  }
}

export type Refusal = Pick<Status, "code" | "reason" | "message">;

/** The server refused a call with a Kubernetes `Status`. The subclass follows its code, or its reason. */
export class ApiError extends PtyardError {
  readonly code: number;
  readonly reason: string;

  constructor({ code, reason, message }: Refusal) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

/** 400 */
export class BadRequestError extends ApiError {}
/** 401 */
export class UnauthorizedError extends ApiError {}
/** 403 */
export class ForbiddenError extends ApiError {}
/** 404 */
export class NotFoundError extends ApiError {}
/** 409 */
export class ConflictError extends ApiError {}
/** 409: the name is taken. */
export class AlreadyExistsError extends ConflictError {}
/** 409: the shell is running another command. */
export class BusyError extends ConflictError {}
/** 409: the workspace is suspended. */
export class SuspendedError extends ConflictError {}
/** 409: the workspace is asleep, and this call does not wake it. */
export class SleepingError extends ConflictError {}
/** 409: the workspace cannot start until someone acts. */
export class StalledError extends ConflictError {}
/** 409: the pod is of an earlier release. */
export class RestartNeededError extends ConflictError {}
/** 410 */
export class GoneError extends ApiError {}
/** 410: the workspace has expired. */
export class ExpiredError extends GoneError {}
/** 412 */
export class PreconditionFailedError extends ApiError {}
/** 413 */
export class TooLargeError extends ApiError {}
/** 422: a resource is invalid, or a command or the agent would not start. */
export class InvalidError extends ApiError {}
/** 422: the agent would not start. */
export class AgentFailedError extends InvalidError {}
/** 422: a command would not start, so nothing was run. */
export class CommandStartError extends InvalidError {}
/** 422: there is no such program. */
export class CommandNotFoundError extends CommandStartError {}
/** 422: it is not a program, or may not be run. */
export class NotExecutableError extends CommandStartError {}
/** 429 */
export class TooManyRequestsError extends ApiError {}
/** 502 or 503: the call may have taken effect. */
export class UnavailableError extends ApiError {}
/** 504: the workspace or shell was not ready in time. */
export class ServerTimeoutError extends ApiError {}
/** 507 */
export class InsufficientStorageError extends ApiError {}

const BY_REASON = new Map<string, typeof ApiError>([
  ["AlreadyExists", AlreadyExistsError],
  ["Busy", BusyError],
  ["Suspended", SuspendedError],
  ["Stalled", StalledError],
  ["RestartNeeded", RestartNeededError],
  ["Sleeping", SleepingError],
  ["Expired", ExpiredError],
  ["AgentFailed", AgentFailedError],
  ["CommandNotFound", CommandNotFoundError],
  ["NotExecutable", NotExecutableError],
  ["NoWorkingDir", CommandStartError],
  ["NoShell", CommandStartError],
  ["StartFailed", CommandStartError],
]);

const BY_CODE = new Map<number, typeof ApiError>([
  [400, BadRequestError],
  [401, UnauthorizedError],
  [403, ForbiddenError],
  [404, NotFoundError],
  [409, ConflictError],
  [410, GoneError],
  [412, PreconditionFailedError],
  [413, TooLargeError],
  [422, InvalidError],
  [429, TooManyRequestsError],
  [502, UnavailableError],
  [503, UnavailableError],
  [504, ServerTimeoutError],
  [507, InsufficientStorageError],
]);

export function errorFromStatus(status: Refusal): ApiError {
  const kind = BY_REASON.get(status.reason) ?? BY_CODE.get(status.code) ?? ApiError;
  return new kind(status);
}

export function errorFromResponse(code: number, body: string): ApiError {
  let status: Partial<Status> | null = null;
  try {
    status = JSON.parse(body) as Partial<Status> | null;
  } catch {
    // A proxy on the way may answer with anything.
  }

  const message = status?.message ?? `HTTP ${code} ${body.slice(0, 200)}`.trim();
  return errorFromStatus({ code, reason: status?.reason ?? "", message });
}

export function messageOf(cause: unknown): string {
  // A failure to connect to each of a name's addresses has no message of its own.
  if (cause instanceof AggregateError && !cause.message) return cause.errors.map(messageOf).join("; ");
  return cause instanceof Error ? cause.message : String(cause);
}
