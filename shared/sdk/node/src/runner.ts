import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { Attempt, type Host } from "./attempt.js";
import { Board, now } from "./board.js";
import type { AttemptInfo, Handler } from "./context.js";
import { ExecutorError } from "./errors.js";
import type { Lock } from "./lock.js";
import { type FromWorker, type Start, type ToWorker, type WorkerData, weight } from "./messages.js";
import type { Relay } from "./relay.js";
import type { Logger, Settings } from "./settings.js";
import { StepData } from "./step.js";
import { Tasks } from "./tasks.js";
import { type Grant, STOP_WITHIN_MS } from "./wire.js";

/** Calls handlers on this thread, for a protocol thread that goes on whatever they do. */
export class Runner {
  /** Settles when the protocol thread has ended. Handlers that would not stop may still run. */
  readonly done: Promise<void>;
  readonly #name: string;
  readonly #handlers: ReadonlyMap<string, Handler>;
  readonly #board: Board;
  readonly #relay: Relay;
  readonly #tasks: Tasks;
  readonly #running = new Map<number, { attempt: Attempt; ended: Promise<void> }>();
  #worker: Worker | undefined;
  /** Of the reply whose grants are starting. */
  #inputs: string[] = [];

  constructor(
    settings: Settings,
    handlers: ReadonlyMap<string, Handler>,
    jobs: object[],
    relay: Relay,
    lock: Lock,
    logger: Logger,
  ) {
    const memory = Board.allocate(settings.slots);
    const workerData: WorkerData = { settings, handlers: [...handlers.keys()], jobs, lock: lock.state, memory };
    // The program's own flags, such as loaders, are of no use there.
    const worker = new Worker(join(__dirname, "worker", "main.js"), { workerData, execArgv: [] });
    this.#name = settings.name;
    this.#handlers = handlers;
    this.#board = new Board(memory);
    this.#worker = worker;
    this.#relay = relay;
    this.#tasks = new Tasks((ask) => relay.request(ask));
    relay.attach((question) => worker.postMessage(question));
    this.done = new Promise<void>((resolve, reject) => {
      worker.on("error", reject);
      worker.on("message", (message: FromWorker) => {
        if (message.kind === "start") this.#start(message);
        else if (message.kind === "inputs") this.#inputs = message.texts;
        else if (message.kind === "stop") this.#running.get(message.slot)?.attempt.noticeStop();
        else if (message.kind === "ping") this.#post({ kind: "pong" });
        else if (message.kind === "answer") relay.answered(message);
        else if (message.kind === "say") logger[message.level](message.text);
        else if (message.error === undefined) resolve();
        else reject(new ExecutorError(message.error));
      });
    }).finally(async () => {
      this.#worker = undefined;
      relay.close("the executor has stopped");
      this.#board.logIsBehind = false;
      for (const [slot, { attempt }] of this.#running) {
        this.#board.askToStop(slot, "interrupted", now() + STOP_WITHIN_MS);
        attempt.noticeStop();
      }
      // A lock that the protocol thread has taken anew would end with it. That thread has named any failure.
      if (this.running > 0) await lock.hold().catch(() => {});
      void worker.terminate();
    });
  }

  get running(): number {
    return this.#running.size;
  }

  /** Resolves when the handlers that run now have ended. */
  async idle(): Promise<void> {
    await Promise.all([...this.#running.values()].map(({ ended }) => ended));
  }

  /** A second call can shorten the grace period. */
  shutDown(graceMs: number): void {
    this.#post({ kind: "shutdown", graceMs });
  }

  #start(start: Start): void {
    const { slot, grant } = start;
    const handler = this.#handlers.get(grant.handler);
    if (!this.#worker || !handler || !this.#board.start(start, now())) return;
    const step = grant.step ? new StepData(this.#inputs[grant.step.inputs], grant.step.item ?? undefined) : undefined;
    const attempt = new Attempt(infoOf(grant, this.#name), this.#host(slot, grant.attempt), step);
    const ended = attempt.run(handler).then((ending) => {
      this.#running.delete(slot);
      this.#post({ kind: "ended", slot, ending });
    });
    this.#running.set(slot, { attempt, ended });
  }

  #host(slot: number, attempt: string): Host {
    return {
      log: (text, source) => this.#post({ kind: "log", slot, text, source, at: Date.now() }),
      logReady: async () => {
        while (this.#board.logIsBehind) await sleep(10);
      },
      progress: (progress) => this.#post({ kind: "progress", slot, progress }),
      stop: () => this.#board.stop(slot),
      tasks: this.#tasks,
      saveCheckpoint: async (text) => void (await this.#relay.request({ checkpoint: { attempt, text } })),
      saveCheckpointSync: (text) => this.#relay.requestSync({ checkpoint: { attempt, text } }),
    };
  }

  #post(message: ToWorker): void {
    if (!this.#worker) return;
    this.#board.sending(weight(message));
    this.#worker.postMessage(message);
  }
}

function infoOf(grant: Grant, executorName: string): AttemptInfo {
  const { parent } = grant;
  return {
    runId: grant.run_id,
    job: grant.job,
    attempt: grant.number,
    params: grant.params ?? "",
    executorName,
    scheduledAt: dateOf(grant.scheduled_at),
    scheduledLocal: grant.scheduled_local ?? undefined,
    scheduledDate: grant.scheduled_local?.split("T")[0],
    tz: grant.tz ?? undefined,
    shardIndex: grant.shard_index,
    shardTotal: grant.shard_total,
    idempotencyKey: grant.idempotency_key,
    fencingToken: grant.fencing_token,
    parent: parent
      ? {
          job: parent.job,
          runId: parent.run_id,
          scheduledAt: dateOf(parent.scheduled_at),
          result: parent.result,
          depth: parent.depth,
        }
      : undefined,
    script: grant.script ?? undefined,
    step: grant.step?.name,
    itemIndex: grant.step?.item_index ?? undefined,
    task: grant.task ?? undefined,
    checkpoint: grant.checkpoint ?? undefined,
    traceparent: grant.traceparent ?? undefined,
  };
}

function dateOf(text: string | null | undefined): Date | undefined {
  return text ? new Date(text) : undefined;
}
