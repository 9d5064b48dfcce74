import type { LogSource } from "../context.js";
import { head, lines, MIB } from "../text.js";
import type { Grant } from "../wire.js";
import { Outbox } from "./outbox.js";
import type { World } from "./world.js";

/** What a short line counts for against an attempt's limit, since each line is stored with a time. */
const LEAST_LINE_COST = 16;
/** Handlers that wait for the log do so above this. */
const BEHIND_BYTES = 4 * MIB;
/** Lines are dropped above this. */
const BUFFER_BYTES = 32 * MIB;
/** Kept beyond the buffer for the notes that say what is missing. */
const NOTES_BYTES = 4 * MIB;
const RESEND_AFTER_MS = 1000;
/** With a list unacknowledged for this long, handlers no longer wait for the log. */
const STALLED_AFTER_MS = 3000;

export class AttemptLog {
  readonly attempt: string;
  readonly subject: string;
  readonly chunk: { run_id: string; shard: number; attempt: number; step?: string; item?: number | undefined };
  lines = 0;
  unsent = 0;
  spent = 0;
  isCut = false;
  /** Since the last line that was kept. */
  dropped: { count: number; at: number } | undefined;

  /** `app` is the executor's, which for a step may be another than the job's. */
  constructor(app: string, grant: Grant) {
    this.attempt = grant.attempt;
    this.subject = `jetjob.log.${app}.${grant.job.slice(grant.job.indexOf("/") + 1)}`;
    this.chunk = { run_id: grant.run_id, shard: grant.shard_index, attempt: grant.number };
    if (grant.step) this.chunk = { ...this.chunk, step: grant.step.name, item: grant.step.item_index ?? undefined };
  }
}

interface Line {
  log: AttemptLog;
  offset: number;
  json: string;
  bytes: number;
}

/** Log lines, from a handler until JetStream has stored them. */
export class Logs {
  readonly #world: World;
  readonly #outbox: Outbox<Line>;

  constructor(world: World) {
    this.#world = world;
    this.#outbox = new Outbox(world, "log", RESEND_AFTER_MS, encode);
  }

  get isEmpty(): boolean {
    return this.#outbox.bytes === 0;
  }

  get isBehind(): boolean {
    const now = this.#world.now();
    return this.#outbox.bytes > BEHIND_BYTES && now - (this.#outbox.waitingSince ?? now) < STALLED_AFTER_MS;
  }

  write(log: AttemptLog, text: string, source: LogSource, at: number): void {
    const limit = this.#world.config.logLimit;
    for (const line of lines(text)) {
      if (log.isCut) return;
      if (this.#outbox.bytes >= BUFFER_BYTES) {
        log.dropped ??= { count: 0, at };
        log.dropped.count++;
        continue;
      }
      this.noteDropped(log);
      const room = Math.max(limit - log.spent, 0);
      const bytes = Buffer.byteLength(line);
      log.spent += Math.max(bytes + 1, LEAST_LINE_COST);
      log.isCut = room === 0 || bytes > room;
      const kept = log.isCut ? head(line, room) : line;
      if (kept || !log.isCut) this.#append(log, kept, source, at);
      if (log.isCut) this.#append(log, `[log cut: the attempt reached its limit of ${limit} bytes]`, "executor", at);
    }
  }

  noteDropped(log: AttemptLog): void {
    if (!log.dropped) return;
    const { count, at } = log.dropped;
    log.dropped = undefined;
    this.#append(log, `[${count} lines dropped: NATS was away or could not keep up]`, "executor", at);
  }

  send(): void {
    this.#outbox.send();
  }

  resendAll(): void {
    this.#outbox.resendAll();
  }

  /** Returns the attempts that now have nothing unsent. */
  stored(number: number): string[] {
    const flushed = [];
    for (const { log } of this.#outbox.stored(number)) if (--log.unsent === 0) flushed.push(log.attempt);
    return flushed;
  }

  #append(log: AttemptLog, text: string, source: LogSource | "executor", at: number): void {
    if (this.#outbox.bytes >= BUFFER_BYTES + NOTES_BYTES) return;
    const json = JSON.stringify({
      at: new Date(at).toISOString(),
      source: source === "stdout" ? undefined : source,
      text,
    });
    log.unsent++;
    this.#outbox.push(log.subject, { log, offset: log.lines++, json, bytes: Buffer.byteLength(json) });
  }
}

function encode(list: Line[]): string {
  const chunks = new Map<AttemptLog, string>();
  for (const { log, offset, json } of list) {
    const open = chunks.get(log);
    chunks.set(
      log,
      open ? `${open},${json}` : `${JSON.stringify({ ...log.chunk, offset }).slice(0, -1)},"lines":[${json}`,
    );
  }
  return `[${[...chunks.values()].join("]},")}]}]`;
}
