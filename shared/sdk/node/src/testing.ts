import { randomUUID } from "node:crypto";
import { Attempt, type Ending, type Host, type Progress, type Stop } from "./attempt.js";
import type { AttemptInfo, Handler, StopReason } from "./context.js";
import { StepData } from "./step.js";
import { type NewTask, Tasks } from "./tasks.js";
import { lines } from "./text.js";
import { type Ask, type Response, STOP_WITHIN_MS, type WireTask } from "./wire.js";

export interface TestOptions extends Partial<AttemptInfo> {
  /** Asks the handler to stop when it aborts. */
  signal?: AbortSignal;
  /** The reason that it is then given. The default is `killed`. */
  stopReason?: StopReason;
  /** The outputs of earlier steps by name. One of this, `step` and `item` makes the attempt a step's. */
  inputs?: Record<string, unknown>;
  item?: unknown;
}

export interface TestResult extends Omit<Ending, "output"> {
  /** Of a step that has succeeded, as a later step would read it. */
  output?: unknown;
  log: string[];
  progress: Progress[];
  /** Absent if there are none, like the next two. */
  checkpoints?: string[];
  /** With `after` in milliseconds. */
  scheduledTasks?: (NewTask & { job: string })[];
  cancelledTasks?: { job: string; key: string }[];
}

/** Calls a handler as an executor would, with no server. Of `scheduledAt` and `scheduledLocal`, one is enough. */
export async function runHandler(handler: Handler, options: TestOptions = {}): Promise<TestResult> {
  const { signal, stopReason = "killed", job = "test/job", runId = randomUUID(), shardIndex = 0, ...rest } = options;
  const { inputs, item, step = inputs || item !== undefined ? "step" : undefined, ...given } = rest;
  const scheduledAt = given.scheduledAt ?? (given.scheduledLocal ? new Date(given.scheduledLocal) : undefined);
  const inUtc = scheduledAt?.toISOString().replace(".000", "");
  const scheduledLocal = given.scheduledLocal ?? inUtc;
  const log: string[] = [];
  const progress: Progress[] = [];
  const checkpoints: string[] = [];
  const recorder = new TaskRecorder();
  const stop: Stop = { reason: stopReason, withinMs: STOP_WITHIN_MS };
  const host: Host = {
    log(text) {
      for (const line of lines(text)) log.push(line);
    },
    logReady: async () => {},
    progress: (report) => progress.push(report),
    stop: () => (signal?.aborted ? stop : undefined),
    tasks: new Tasks(async (ask) => recorder.answer(ask)),
    saveCheckpoint: async (text) => void checkpoints.push(text),
    saveCheckpointSync: (text) => void checkpoints.push(text),
  };
  const info: AttemptInfo = {
    runId,
    job,
    attempt: 1,
    params: "",
    executorName: "test",
    scheduledAt,
    scheduledLocal,
    scheduledDate: scheduledLocal?.split("T")[0],
    tz: "UTC",
    shardIndex,
    shardTotal: 1,
    idempotencyKey: `${job}/${inUtc ?? runId}/${shardIndex}`,
    fencingToken: 1,
    parent: undefined,
    script: undefined,
    step,
    itemIndex: item === undefined ? undefined : 0,
    task: undefined,
    checkpoint: undefined,
    ...given,
  };
  const attempt = new Attempt(
    info,
    host,
    step ? new StepData(JSON.stringify(inputs ?? {}), JSON.stringify(item)) : undefined,
  );
  const noticeStop = () => attempt.noticeStop();
  signal?.addEventListener("abort", noticeStop);
  const { output, ...ending } = await attempt.run(handler);
  signal?.removeEventListener("abort", noticeStop);
  const { scheduledTasks, cancelledTasks } = recorder;
  return {
    ...ending,
    ...(output && { output: JSON.parse(output) }),
    log,
    progress,
    ...(checkpoints.length > 0 && { checkpoints }),
    ...(scheduledTasks.length > 0 && { scheduledTasks }),
    ...(cancelledTasks.length > 0 && { cancelledTasks }),
  };
}

type Known = NonNullable<Response["tasks"]>[number];

/** Every change wins. Reading finds only what this handler has changed. */
class TaskRecorder {
  readonly scheduledTasks: NonNullable<TestResult["scheduledTasks"]> = [];
  readonly cancelledTasks: NonNullable<TestResult["cancelledTasks"]> = [];
  readonly #known = new Map<string, Map<string, Known>>();

  answer(ask: Ask): Response {
    const { job, tasks, keys } = Object.values(ask)[0] as { job: string; tasks?: WireTask[]; keys?: string[] };
    const known = this.#known.get(job) ?? new Map<string, Known>();
    this.#known.set(job, known);
    const bare = (key: string, status: string) => ({
      key,
      status,
      at: null,
      params: null,
      pool_key: null,
      run_id: null,
    });
    for (const { key, at, after_ms: after = 0, params, pool_key } of tasks ?? []) {
      const given = { ...(params !== undefined && { params }), ...(pool_key !== undefined && { poolKey: pool_key }) };
      this.scheduledTasks.push({ job, key, ...(at ? { at: new Date(at) } : { after }), ...given });
      known.set(key, {
        ...bare(key, "pending"),
        at: at ?? new Date(Date.now() + after).toISOString(),
        params,
        pool_key,
      });
    }
    for (const key of "cancel_tasks" in ask ? ask.cancel_tasks.keys : []) {
      this.cancelledTasks.push({ job, key });
      known.set(key, bare(key, "cancelled"));
    }
    const asked = keys ?? tasks?.map(({ key }) => key);
    if (asked) return { tasks: asked.map((key) => known.get(key) ?? bare(key, "unknown")) };
    const pending = [...known.values()].filter(({ status }) => status === "pending");
    return { tasks: pending.sort((one, other) => String(one.at).localeCompare(String(other.at))) };
  }
}
