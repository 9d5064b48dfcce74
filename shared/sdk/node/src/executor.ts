import { resolve } from "node:path";
import type { Handler } from "./context.js";
import { ExecutorError, RequestError } from "./errors.js";
import { define, type JobOptions } from "./jobs.js";
import { Lock } from "./lock.js";
import { Relay } from "./relay.js";
import { Runner } from "./runner.js";
import { checkLabel, type ExecutorOptions, readSettings, STDERR } from "./settings.js";
import { Tasks } from "./tasks.js";
import { KIB } from "./text.js";

/** With these, a heartbeat stays under 1 MiB. */
const HANDLER_LIST_BYTES = 64 * KIB;
const JOB_LIST_BYTES = 128 * KIB;
const SIGNALS = ["SIGTERM", "SIGINT"] as const;
/** What the program has for its own cleanup, before the process is ended under handlers that would not stop. */
const EXIT_AFTER_MS = 1000;

export interface RunOptions {
  /** Shuts the executor down when it aborts. The process's signals and its exit are then left to the program. */
  signal?: AbortSignal | undefined;
}

/** Runs an app's handlers when admins offer work. */
export class Executor {
  /** This app's tasks, from the call of `run` until it settles. */
  readonly tasks = new Tasks(async (ask) => {
    if (!this.#relay) throw new RequestError("closed", "the executor has not started: call run(), or use a Client");
    return this.#relay.request(ask);
  });
  readonly #options: ExecutorOptions;
  readonly #handlers = new Map<string, Handler>();
  readonly #jobs: object[] = [];
  #relay: Relay | undefined;

  constructor(options: ExecutorOptions = {}) {
    if (typeof options !== "object") throw new ExecutorError('settings are an object, such as { app: "billing" }');
    this.#options = options;
  }

  /** Registers a handler, under the name that jobs give in `handler`, and declares any `jobs` for it. */
  handler(name: string, handler: Handler, ...jobs: JobOptions[]): this {
    const what = `the handler ${JSON.stringify(checkLabel("a handler's name", name))}`;
    if (typeof handler !== "function") throw new ExecutorError(`${what} is not a function`);
    if (this.#handlers.has(name)) throw new ExecutorError(`${what} is registered twice`);
    if (this.#relay) throw new ExecutorError(`${what} comes too late: register it before calling run()`);
    this.#jobs.push(...jobs.map((job) => define(name, job)));
    this.#handlers.set(name, handler);
    return this;
  }

  /**
   * Works until SIGTERM or SIGINT, then finishes what it holds and reports. A second signal ends the grace period.
   * Waits for NATS and for an admin as long as it takes. Rejects with an {@link ExecutorError} if it cannot work.
   */
  async run({ signal }: RunOptions = {}): Promise<void> {
    const relay = new Relay();
    this.#relay = relay;
    try {
      await this.#serve(relay, signal);
    } finally {
      relay.close("the executor has stopped");
    }
  }

  async #serve(relay: Relay, signal: AbortSignal | undefined): Promise<void> {
    const settings = readSettings(this.#options, process.env);
    if (Buffer.byteLength(JSON.stringify([...this.#handlers.keys()])) > HANDLER_LIST_BYTES) {
      throw new ExecutorError(`the handlers' names together exceed ${HANDLER_LIST_BYTES} bytes`);
    }
    if (Buffer.byteLength(JSON.stringify(this.#jobs)) > JOB_LIST_BYTES) {
      throw new ExecutorError(`the declared jobs together exceed ${JOB_LIST_BYTES} bytes`);
    }
    const logger = this.#options.logger ?? STDERR;
    // Another language's executor may have the same data directory, and neither would see the other's lock.
    const lock = await Lock.take(resolve(settings.dataDir, "node"));
    if (signal?.aborted) return lock.release();

    const runner = new Runner(settings, this.#handlers, this.#jobs, relay, lock, logger);
    let requests = 0;
    const shutDown = () => runner.shutDown(requests++ === 0 ? settings.graceMs : 0);
    if (signal) signal.addEventListener("abort", shutDown);
    else for (const name of SIGNALS) process.on(name, shutDown);
    try {
      await runner.done;
    } finally {
      signal?.removeEventListener("abort", shutDown);
      for (const name of SIGNALS) process.off(name, shutDown);
      if (runner.running === 0) {
        await lock.release();
      } else {
        logger.warn(`handlers that did not stop: ${runner.running}. Their attempts will be declared lost`);
        // With the lock, a successor would declare them dead while they still run.
        void runner.idle().then(() => lock.release());
        if (!signal) setTimeout(() => process.exit(), EXIT_AFTER_MS).unref();
      }
    }
  }
}
