import type { Tasks } from "./tasks.js";

/** Why a handler was asked to stop. */
export type StopReason = "killed" | "timed_out" | "interrupted" | "disconnected";

export type LogSource = "stdout" | "stderr";

/** The run whose success started this one. */
export interface Parent {
  readonly job: string;
  readonly runId: string;
  readonly scheduledAt: Date | undefined;
  /** Its result message; with several shards, theirs, one to a line. */
  readonly result: string;
  readonly depth: number;
}

export interface Script {
  readonly language: string;
  readonly source: string;
}

/** Checks a value from JSON, and throws if it is not a `T`. A schema's `parse` is one. */
export type Parse<T> = (value: unknown) => T;

/** What is fixed when an attempt starts. */
export interface AttemptInfo {
  readonly runId: string;
  /** `app/name` */
  readonly job: string;
  /** From 1, for each step, item and shard. */
  readonly attempt: number;
  readonly params: string;
  readonly executorName: string;
  /** The due time. A run by hand may have none, and then neither have its children. */
  readonly scheduledAt: Date | undefined;
  /** The due time in the schedule's zone, such as `2026-12-01T02:00:00+08:00`. It is text, since a `Date` has no zone. */
  readonly scheduledLocal: string | undefined;
  /** The day that is meant, such as `2026-12-01`. */
  readonly scheduledDate: string | undefined;
  /** The name of the schedule's zone, such as `Asia/Shanghai`. */
  readonly tz: string | undefined;
  /** From 0. A run with several shards gets a warning if its handler reads neither this nor the total. */
  readonly shardIndex: number;
  readonly shardTotal: number;
  /** The same for every attempt and rerun of one tick and shard. */
  readonly idempotencyKey: string;
  /** Higher with every start of this job. */
  readonly fencingToken: number;
  readonly parent: Parent | undefined;
  /** Present for a handler that is registered as `script:LANGUAGE`. */
  readonly script: Script | undefined;
  /** The step's name, in a workflow. */
  readonly step: string | undefined;
  /** The item's position from 0, under `for_each`. */
  readonly itemIndex: number | undefined;
  /** The key of the task that this run is for. */
  readonly task: string | undefined;
  /** The last that an earlier attempt of this shard or item saved. */
  readonly checkpoint: string | undefined;
  /** The attempt's span in W3C Trace Context, while the admins have tracing on. */
  readonly traceparent?: string | undefined;
}

/** What a handler knows of its attempt, and its way to the log. It may be destructured. */
export interface Context extends AttemptInfo {
  /** Aborts when the handler is asked to stop. */
  readonly signal: AbortSignal;
  /** The first reason to stop. Unlike `signal`, it changes also while the event loop is blocked. */
  readonly stopReason: StopReason | undefined;
  /** The time left in which to end, once asked to stop. */
  readonly stopWithinMs: number | undefined;
  /** Adds one or more lines to the attempt's log. Has no effect once the handler has ended. */
  readonly log: (text: string, source?: LogSource) => void;
  /** Waits while the log is behind, so that a fast printer loses nothing. Does not wait for a NATS that is away. */
  readonly logReady: () => Promise<void>;
  /** Shown with the attempt from the next heartbeat on. */
  readonly progress: (percent: number, message?: string) => void;
  /** The output of one of the step's `after` steps, or null if it gave none. Only `parse` checks that it is a `T`. */
  readonly input: <T = unknown>(name: string, parse?: Parse<T>) => T;
  /** The outputs of all `after` steps by name. */
  readonly inputs: <T = Record<string, unknown>>(parse?: Parse<T>) => T;
  /** This attempt's element of the list, under `for_each`. */
  readonly item: <T = unknown>(parse?: Parse<T>) => T;
  /** What later steps get if this attempt succeeds. The last call counts. Does nothing outside a step. */
  readonly setOutput: <T>(value: T) => void;
  /** For scheduling and cancelling this app's tasks. */
  readonly tasks: Tasks;
  /** Keeps up to 16 KiB for the next attempt, also after a request to stop. Resolves once that is stored. */
  readonly saveCheckpoint: (text: string) => Promise<void>;
  /** The same for a handler that never yields. It blocks the event loop until the answer comes. */
  readonly saveCheckpointSync: (text: string) => void;
}

/** Succeeds by returning, with a string as the attempt's message, and fails by throwing. */
export type Handler = (ctx: Context) => string | void | Promise<string | undefined> | Promise<void>;
