// The executor that the conformance suite drives. Its contract is in shared/sdk/conformance/README.md.

import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Executor, ExecutorError, GiveUp, Later, RequestError } from "jetjob";

const POLL_MS = 20;

function record(ctx, event, details) {
  const line = { event, run_id: ctx.runId, attempt: ctx.attempt, executor: ctx.executorName, ...details };
  appendFileSync(process.env.CONFORMANCE_EVIDENCE, `${JSON.stringify(line)}\n`);
}

function begin(ctx) {
  const params = JSON.parse(ctx.params || "{}");
  record(ctx, "start", {
    job: ctx.job,
    params: ctx.params,
    scheduled_at: ctx.scheduledAt,
    scheduled_local: ctx.scheduledLocal,
    scheduled_date: ctx.scheduledDate,
    tz: ctx.tz,
    idempotency_key: ctx.idempotencyKey,
    fencing_token: ctx.fencingToken,
    parent_result: ctx.parent?.result,
    step: ctx.step,
    inputs: ctx.step && ctx.inputs(),
    item: ctx.itemIndex === undefined ? undefined : ctx.item(),
    item_index: ctx.itemIndex,
    task: ctx.task,
    checkpoint: ctx.checkpoint,
    traceparent: ctx.traceparent,
    ...(!params.ignore_shard && { shard_index: ctx.shardIndex, shard_total: ctx.shardTotal }),
  });
  return params;
}

function tally(value) {
  if (!Number.isInteger(value?.count)) throw new TypeError("its count is no integer");
  return value;
}

function setOutput(ctx, { sum, output, output_times, output_nan }) {
  if (sum) {
    const tallies = sum.map((name) => ctx.input(name, tally));
    if (ctx.itemIndex !== undefined) tallies.push(ctx.item(tally));
    ctx.setOutput({ count: tallies.reduce((total, { count }) => total + count, 1) });
  }
  if (output !== undefined) ctx.setOutput(output_times ? output.repeat(output_times) : output);
  if (output_nan) ctx.setOutput([NaN]);
}

/** Returns whether the file came. */
async function waitFor(ctx, path, stubborn) {
  const { signal } = ctx;
  const recordStop = () => record(ctx, "stop", { reason: ctx.stopReason });
  if (signal.aborted) recordStop();
  else signal.addEventListener("abort", recordStop);
  while (!existsSync(path)) {
    if (signal.aborted && !stubborn) return false;
    await sleep(POLL_MS);
  }
  return true;
}

async function callTasks(tasks, { call, job, key, after_ms: after, params, count }) {
  try {
    if (call === "set") return (await tasks.schedule(job, { key, after, params })).status;
    if (call === "cancel") return (await tasks.cancel(job, key)).status;
    if (call === "read") return (await tasks.get(job, key)).status;
    const many = Array.from({ length: count ?? 0 }, (_, index) => ({ key: `many-${index}`, after }));
    let pending = 0;
    for await (const { status } of call === "list" ? tasks.list(job) : await tasks.scheduleMany(job, many)) {
      if (status === "pending") pending++;
    }
    return String(pending);
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    return error.code;
  }
}

async function work(ctx) {
  const params = begin(ctx);
  if (params.checkpoint !== undefined) {
    await ctx.saveCheckpoint(params.checkpoint);
    record(ctx, "saved");
  }
  for (const call of params.tasks ?? []) record(ctx, "task", { answer: await callTasks(ctx.tasks, call) });
  const { log, log_times = 1, progress, message = "", message_times = 1, wait_for } = params;
  for (let written = 0; log !== undefined && written < log_times; written++) {
    await ctx.logReady();
    ctx.log(log);
  }
  if (progress !== undefined) ctx.progress(progress, message);
  const end = !wait_for || (await waitFor(ctx, wait_for, params.stubborn)) ? params.end : "fail";
  setOutput(ctx, params);
  record(ctx, "end");
  const text = message.repeat(message_times);
  if (end === "fail") throw new Error(text);
  if (end === "give_up") throw new GiveUp(text);
  if (end === "later") throw new Later(params.after_ms, text);
  if (end === "throw") throw new TypeError(text);
  return text;
}

function block(ctx) {
  const { wait_for } = begin(ctx);
  const never = new Int32Array(new SharedArrayBuffer(4));
  while (wait_for && !existsSync(wait_for)) Atomics.wait(never, 0, 0, POLL_MS);
  record(ctx, "end");
}

try {
  await new Executor()
    .handler("noop", () => {})
    .handler("work", work, ...JSON.parse(process.env.CONFORMANCE_JOBS ?? "[]"))
    .handler("block", block)
    .run();
} catch (error) {
  if (!(error instanceof ExecutorError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
