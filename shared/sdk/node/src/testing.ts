import { randomUUID } from "node:crypto";
import { Attempt, type Ending, type Host, type Progress, type Stop } from "./attempt.js";
import type { AttemptInfo, Handler, StopReason } from "./context.js";
import { lines } from "./text.js";
import { STOP_WITHIN_MS } from "./wire.js";

export interface TestOptions extends Partial<AttemptInfo> {
  /** Asks the handler to stop when it aborts. */
  signal?: AbortSignal;
  /** The reason that it is then given. The default is `killed`. */
  stopReason?: StopReason;
}

export interface TestResult extends Ending {
  log: string[];
  progress: Progress[];
}

/** Calls a handler as an executor would, with no server. Of `scheduledAt` and `scheduledLocal`, one is enough. */
export async function runHandler(handler: Handler, options: TestOptions = {}): Promise<TestResult> {
  const { signal, stopReason = "killed", job = "test/job", runId = randomUUID(), shardIndex = 0, ...given } = options;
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
    ...given,
  };
  const attempt = new Attempt(info, host);
  const noticeStop = () => attempt.noticeStop();
  signal?.addEventListener("abort", noticeStop);
  const ending = await attempt.run(handler);
  signal?.removeEventListener("abort", noticeStop);
  return { ...ending, log, progress };
}
