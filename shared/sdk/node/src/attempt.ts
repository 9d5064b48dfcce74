import { format } from "node:util";
import type { AttemptInfo, Context, Handler, LogSource, StopReason } from "./context.js";
import { GiveUp, Later } from "./errors.js";
import { StepData } from "./step.js";
import type { Tasks } from "./tasks.js";
import { cut, KIB } from "./text.js";
import type { Outcome } from "./wire.js";

const RESULT_BYTES = 16 * KIB;
const PROGRESS_BYTES = 256;
const MOST_CAUSES = 20;

export interface Ending {
  outcome: Outcome;
  message: string;
  /** With the outcome `later`. */
  afterMs?: number;
  /** The run has several shards, and the handler read neither index nor total. */
  shardIgnored: boolean;
  /** Of a step that has succeeded, as JSON. */
  output?: string;
}

export interface Progress {
  percent: number;
  message: string;
}

export interface Stop {
  reason: StopReason;
  withinMs: number;
}

/** What an attempt runs on: an executor, or a test. */
export interface Host {
  log(text: string, source: LogSource): void;
  logReady(): Promise<void>;
  progress(progress: Progress): void;
  stop(): Stop | undefined;
  readonly tasks: Tasks;
  saveCheckpoint(text: string): Promise<void>;
  saveCheckpointSync(text: string): void;
}

/** One call of a handler. */
export class Attempt {
  readonly #info: AttemptInfo;
  #host: Host | undefined;
  #lastStop: Stop | undefined;
  /** Made on demand, since it costs more than all the rest of a short run. */
  #controller: AbortController | undefined;
  #shardRead = false;
  #step: StepData | undefined;

  constructor(info: AttemptInfo, host: Host, step?: StepData) {
    this.#step = step;
    this.#info = info;
    this.#host = host;
  }

  /** Never rejects. */
  async run(handler: Handler): Promise<Ending> {
    let ending: Omit<Ending, "shardIgnored">;
    try {
      const returned = await handler(this.#context());
      ending = { outcome: "succeeded", message: typeof returned === "string" ? returned : "" };
      if (this.#step?.output !== undefined) ending.output = this.#step.output;
    } catch (thrown) {
      ending = this.#failure(thrown);
    }
    this.#lastStop = this.stop();
    this.#host = undefined;
    const shardIgnored = this.#info.shardTotal > 1 && !this.#shardRead;
    return { ...ending, message: cut(ending.message, RESULT_BYTES), shardIgnored };
  }

  stop(): Stop | undefined {
    return this.#host ? this.#host.stop() : this.#lastStop;
  }

  /** Aborts the signal if the host has a reason to stop. */
  noticeStop(): void {
    const stop = this.stop();
    if (stop) this.#controller?.abort(new DOMException(`the handler was asked to stop: ${stop.reason}`, "AbortError"));
  }

  signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (!this.#controller.signal.aborted) this.noticeStop();
    return this.#controller.signal;
  }

  readShard(): AttemptInfo {
    this.#shardRead = true;
    return this.#info;
  }

  step(): StepData {
    this.#step ??= new StepData();
    return this.#step;
  }

  #context(): Context {
    const { shardIndex: _index, shardTotal: _total, ...plain } = this.#info;
    const { tasks, saveCheckpoint, saveCheckpointSync } = this.#host as Host;
    return Object.assign(new LiveFields(this), plain, {
      tasks,
      saveCheckpoint,
      saveCheckpointSync,
      log: (text: string, source?: LogSource) => this.#host?.log(format(text), source === "stderr" ? source : "stdout"),
      logReady: async () => this.#host?.logReady(),
      progress: (percent: number, message = "") =>
        this.#host?.progress({
          percent: Math.min(Math.max(Math.floor(percent) || 0, 0), 100),
          message: cut(String(message), PROGRESS_BYTES),
        }),
    });
  }

  #failure(thrown: unknown): Omit<Ending, "shardIgnored"> {
    const reason = this.stop()?.reason;
    const { message, trace } = describe(thrown);
    if (trace) this.#host?.log(trace, "stderr");
    if (reason) return { outcome: reason === "killed" ? "cancelled" : reason, message };
    if (thrown instanceof Later) return { outcome: "later", message, afterMs: thrown.afterMs };
    return { outcome: thrown instanceof GiveUp ? "gave_up" : "failed", message };
  }
}

/** The fields of a context that change, whose reading counts, or that most handlers never need. */
class LiveFields {
  readonly #attempt: Attempt;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
  }

  get shardIndex(): number {
    return this.#attempt.readShard().shardIndex;
  }

  get shardTotal(): number {
    return this.#attempt.readShard().shardTotal;
  }

  get signal(): AbortSignal {
    return this.#attempt.signal();
  }

  get stopReason(): StopReason | undefined {
    return this.#attempt.stop()?.reason;
  }

  get stopWithinMs(): number | undefined {
    return this.#attempt.stop()?.withinMs;
  }

  get input(): Context["input"] {
    return (name, parse) => this.#attempt.step().input(name, parse);
  }

  get inputs(): Context["inputs"] {
    return (parse) => this.#attempt.step().inputs(parse);
  }

  get item(): Context["item"] {
    return (parse) => this.#attempt.step().item(parse);
  }

  get setOutput(): Context["setOutput"] {
    return (value) => this.#attempt.step().setOutput(value);
  }
}

function describe(thrown: unknown): { message: string; trace?: string } {
  try {
    if (!(thrown instanceof Error)) return { message: format(thrown) };
    const message = String(thrown.message);
    if ((thrown instanceof GiveUp || thrown instanceof Later) && !thrown.cause) return { message };
    return { message: message || String(thrown.name), trace: traceOf(thrown) };
  } catch {
    return { message: "the handler threw a value that cannot be printed" };
  }
}

/** The stacks of an error and its causes. Not their other properties: an HTTP client's error holds its credentials. */
function traceOf(error: Error): string {
  const chain = new Set<unknown>([error]);
  for (const link of chain) {
    const causes = link instanceof AggregateError ? [...link.errors] : [];
    if (link instanceof Error && link.cause !== undefined) causes.push(link.cause);
    for (const cause of causes) if (chain.size <= MOST_CAUSES) chain.add(cause);
  }
  return [...chain].map(stackOf).join("\nCaused by: ");
}

function stackOf(cause: unknown): string {
  if (typeof cause !== "object" || cause === null) return String(cause);
  const { stack, message } = cause as Partial<Error>;
  return String(stack ?? message ?? Object.prototype.toString.call(cause));
}
