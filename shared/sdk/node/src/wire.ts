// The messages of docs/protocol.md, and checks for those that come in. Unknown fields pass.

export const FORMAT = 1;
export const SDK = "node/0.1.0";
export const LIST_ITEMS = 1000;
export const OUTPUT_BYTES = 64 * 1024;
export const GRANT_FRESH_FOR_MS = 3000;
/** The most time that a handler is given to stop. */
export const STOP_WITHIN_MS = 5000;
export const ANSWER_WITHIN_MS = 10_000;

export type Outcome =
  "succeeded" | "failed" | "gave_up" | "later" | "cancelled" | "timed_out" | "interrupted" | "disconnected";

export interface WireTask {
  key: string;
  at?: string;
  after_ms?: number;
  params: string | undefined;
  pool_key: string | undefined;
}

export type Ask =
  | { set_tasks: { job: string; tasks: WireTask[] } }
  | { cancel_tasks: { job: string; keys: string[] } }
  | { read_tasks: { job: string; keys: string[] } }
  | { list_tasks: { job: string; cursor: string | undefined } }
  | { checkpoint: { attempt: string; text: string } };

export interface Report {
  attempt: string;
  nonce: number;
  outcome: Outcome | "handed_back";
  message?: string | undefined;
  after_ms?: number | undefined;
  shard_ignored?: true | undefined;
  output?: string;
  output_bytes?: number;
}

type Check<T> = (value: unknown) => value is T;
type Checked<C> = C extends Check<infer T> ? T : never;

const text = (value: unknown): value is string => typeof value === "string";
const integer = (value: unknown): value is number => Number.isInteger(value);
const flag = (value: unknown): value is boolean => typeof value === "boolean";

function optional<T>(check: Check<T>): Check<T | null | undefined> {
  return (value): value is T | null | undefined => value === undefined || value === null || check(value);
}

function list<T>(check: Check<T>): Check<T[]> {
  return (value): value is T[] => Array.isArray(value) && value.every(check);
}

function record<F extends Record<string, Check<unknown>>>(fields: F): Check<{ [K in keyof F]: Checked<F[K]> }> {
  const checks = Object.entries(fields);
  return (value): value is { [K in keyof F]: Checked<F[K]> } =>
    typeof value === "object" && value !== null && checks.every(([key, check]) => check(Reflect.get(value, key)));
}

const offer = record({ attempt: text, handler: text, rank: optional(integer) });
const trigger = record({ start: text, callback: text, offers: list(offer) });

const grant = record({
  attempt: text,
  number: integer,
  run_id: text,
  job: text,
  handler: text,
  params: optional(text),
  scheduled_at: optional(text),
  scheduled_local: optional(text),
  tz: optional(text),
  shard_index: integer,
  shard_total: integer,
  idempotency_key: text,
  fencing_token: integer,
  timeout_ms: optional(integer),
  lease_ms: optional(integer),
  script: optional(record({ language: text, source: text })),
  parent: optional(record({ job: text, run_id: text, scheduled_at: optional(text), result: text, depth: integer })),
  step: optional(record({ name: text, inputs: integer, item: optional(text), item_index: optional(integer) })),
  task: optional(text),
  checkpoint: optional(text),
  traceparent: optional(text),
});

const task = record({
  key: text,
  status: text,
  at: optional(text),
  params: optional(text),
  pool_key: optional(text),
  run_id: optional(text),
});

export const isDirective = record({
  trigger: optional(trigger),
  cancel: optional(list(record({ attempt: text, timed_out: optional(flag) }))),
  drain: optional(flag),
});
export const isPulled = record({ trigger });
export const isStartReply = record({
  granted: optional(list(grant)),
  refused: optional(list(text)),
  inputs: optional(list(text)),
});
export const isAck = record({ seq: optional(integer), error: optional(record({ description: optional(text) })) });
export const isResponse = record({
  tasks: optional(list(task)),
  next_cursor: optional(text),
  warnings: optional(list(text)),
  error: optional(record({ code: text, message: text })),
});
export const hasFormat = record({ format: integer });
export const isCluster = record({ format: integer, id: text });
export const isSavedResult = record({
  callback: text,
  report: record({ attempt: text, nonce: integer, outcome: text }),
});

export type Trigger = Checked<typeof trigger>;
export type Grant = Checked<typeof grant>;
export type Directive = Checked<typeof isDirective>;
export type Response = Partial<Checked<typeof isResponse>>;
export type StartReply = Checked<typeof isStartReply>;

/** Undefined unless `json` is what `check` wants. */
export function parse<T>(json: string, check: Check<T>): T | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return check(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
