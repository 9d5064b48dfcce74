import { RequestError } from "./errors.js";
import { parseDuration } from "./settings.js";
import { KIB } from "./text.js";
import { type Ask, LIST_ITEMS, type Response, type WireTask } from "./wire.js";

const LIST_BYTES = 96 * KIB;
const STATUSES = ["pending", "fired", "cancelled", "unknown"] as const;

/** As the answer to a change, `fired` means that the change came too late. */
export type TaskStatus = (typeof STATUSES)[number];

/** One future run of a job, as it is after a call. */
export interface Task {
  readonly key: string;
  readonly status: TaskStatus;
  readonly at: Date | undefined;
  readonly params: string | undefined;
  readonly poolKey: string | undefined;
  /** Once it has fired. */
  readonly runId: string | undefined;
}

/** `after` is in milliseconds, or as in `"30m"`. `params` and `poolKey` take the place of the job's. */
export type NewTask = { key: string; params?: string | undefined; poolKey?: string | undefined } & (
  | { at: Date; after?: undefined }
  | { after: number | string; at?: undefined }
);

export type Requester = (ask: Ask) => Promise<Response>;

/** The tasks of this app's jobs. A `job` is a name without its app. Calls reject with a {@link RequestError}. */
export class Tasks {
  readonly #request: Requester;

  constructor(request: Requester) {
    this.#request = request;
  }

  /** Replaces a pending task of that key. The status is `pending`, or `fired` if this came too late. */
  async schedule(job: string, task: NewTask): Promise<Task> {
    return (await this.scheduleMany(job, [task]))[0] as Task;
  }

  /** A long list goes in parts. If one is refused, those before it are stored. */
  async scheduleMany(job: string, tasks: Iterable<NewTask>): Promise<Task[]> {
    return this.#inParts(Array.from(tasks, toWire), (tasks) => ({ set_tasks: { job, tasks } }));
  }

  /** The status is `cancelled` if it will never start, `fired` if this came too late, or `unknown`. */
  async cancel(job: string, key: string): Promise<Task> {
    return (await this.cancelMany(job, [key]))[0] as Task;
  }

  async cancelMany(job: string, keys: Iterable<string>): Promise<Task[]> {
    // Its characters would be cancelled as keys.
    if (typeof keys === "string") throw new TypeError("keys is a list of keys, and not one key");
    return this.#inParts([...keys], (keys) => ({ cancel_tasks: { job, keys } }));
  }

  async get(job: string, key: string): Promise<Task> {
    return (await this.#inParts([key], (keys) => ({ read_tasks: { job, keys } })))[0] as Task;
  }

  /** Those that are pending, soonest first. Pages are fetched as they are needed. */
  async *list(job: string): AsyncGenerator<Task, void> {
    let cursor: string | undefined;
    do {
      const page = await this.#request({ list_tasks: { job, cursor } });
      yield* tasksOf(page);
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
  }

  async #inParts<T>(items: T[], ask: (part: T[]) => Ask): Promise<Task[]> {
    const tasks: Task[] = [];
    let [start, bytes] = [0, 0];
    for (let end = 1; end <= items.length; end++) {
      bytes += Buffer.byteLength(JSON.stringify([items[end - 1]]));
      if (end < items.length && end - start < LIST_ITEMS && bytes < LIST_BYTES) continue;
      tasks.push(...tasksOf(await this.#request(ask(items.slice(start, end)))));
      [start, bytes] = [end, 0];
    }
    return tasks;
  }
}

function toWire({ key, at, after, params, poolKey }: NewTask): WireTask {
  const wrong = (why: string) => new RequestError("invalid", `the task ${JSON.stringify(key)} ${why}`);
  if ((at === undefined) === (after === undefined)) throw wrong("needs either `at` or `after`");
  const rest = { key, params, pool_key: poolKey };
  if (after === undefined) {
    if (!(at instanceof Date) || Number.isNaN(at.getTime())) throw wrong("needs a valid Date as `at`");
    return { ...rest, at: at.toISOString() };
  }
  const after_ms = typeof after === "string" ? parseDuration(after.trim()) : Math.ceil(after);
  if (!Number.isSafeInteger(after_ms)) throw wrong('needs milliseconds or a duration such as "30m" as `after`');
  return { ...rest, after_ms };
}

function tasksOf({ tasks }: Response): Task[] {
  return (tasks ?? []).map(({ key, status, at, params, pool_key, run_id }) => ({
    key,
    status: STATUSES.find((known) => known === status) ?? "unknown",
    at: at ? new Date(at) : undefined,
    params: params ?? undefined,
    poolKey: pool_key ?? undefined,
    runId: run_id ?? undefined,
  }));
}
