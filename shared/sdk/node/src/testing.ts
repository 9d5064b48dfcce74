import { randomUUID } from "node:crypto";
import { Attempt, type Ending, type Host, type Progress, type Stop } from "./attempt.js";
import type { AttemptInfo, Handler, StopReason } from "./context.js";
import { StepData } from "./step.js";
import { lines } from "./text.js";
import { STOP_WITHIN_MS } from "./wire.js";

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
  const stop: Stop = { reason: stopReason, withinMs: STOP_WITHIN_MS };
  const host: Host = {
    log(text) {
      for (const line of lines(text)) log.push(line);
    },
    logReady: async () => {},
    progress: (report) => progress.push(report),
    stop: () => (signal?.aborted ? stop : undefined),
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
  return { ...ending, ...(output && { output: JSON.parse(output) }), log, progress };
}
