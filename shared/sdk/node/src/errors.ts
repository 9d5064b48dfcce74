/** Why an executor could not start, or could not end in good order. The message is one line and holds no secret. */
export class ExecutorError extends Error {
  override name = "ExecutorError";

  constructor(message: string) {
    super(message);
    // The cause is a setting or the surroundings, which a trace would only bury.
    this.stack = `${this.name}: ${message}`;
  }
}

/**
 * A call about tasks or a checkpoint has failed. `code` is the admin's, as in the HTTP API, or one of these:
 *
 * - `unavailable`: no admin answered in 10 s. The call may or may not have been carried out.
 * - `closed`: the executor or client has no connection and is not trying to get one. The same doubt holds.
 * - `overloaded`: too many calls are waiting, and this one was not sent.
 */
export class RequestError extends Error {
  override name = "RequestError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** Throw it from a handler for a failure that no retry would cure. */
export class GiveUp extends Error {
  override name = "GiveUp";
}

/** Throw it from a handler to be tried again after a delay. That spends no retry. */
export class Later extends Error {
  override name = "Later";
  readonly afterMs: number;

  constructor(afterMs: number, message?: string) {
    super(message);
    this.afterMs = Math.ceil(afterMs);
    if (!Number.isSafeInteger(this.afterMs) || afterMs < 0) {
      throw new RangeError(`Later needs a delay of 0 or more milliseconds, and got ${afterMs}`);
    }
  }
}

/** One short line, although it may quote whatever came from outside. */
export function causeOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error))
    .replace(/\p{Cc}+/gu, " ")
    .slice(0, 300)
    .trim();
}
