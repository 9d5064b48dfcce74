// Does the work of `jetjob-loadtest tasks` on BullMQ and a Redis that syncs every write, and prints the figures as JSON.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

// It is installed outside the repository, and found through NODE_PATH.
const { Queue, Worker } = createRequire(import.meta.url)("bullmq");
const [many, singles, perSecond, seconds] = process.argv.slice(2).map(Number);
const [BATCH, BATCHES_AT_ONCE, CALLERS, DAY] = [1000, 4, 64, 86_400_000];

const dir = await mkdtemp(join(tmpdir(), "jetjob-redis-"));
const connection = { path: join(dir, "socket") };
const settings = ["--port", "0", "--unixsocket", connection.path, "--dir", dir, "--save", ""];
const redis = spawn("redis-server", [...settings, "--appendonly", "yes", "--appendfsync", "always"]);
process.on("exit", () => redis.kill());
for await (const text of redis.stdout.iterator({ destroyOnReturn: false })) {
  if (/ready to accept/i.test(text)) break;
}
redis.stdout.resume();

let [next, late] = [0, []];
const queue = new Queue("tasks", { connection });
const worker = new Worker("tasks", async (job) => void late.push(Date.now() - job.data.at), {
  connection,
  concurrency: 200,
});

async function set(count, batch, at) {
  const [first, began] = [next, performance.now()];
  const task = (number) => {
    const due = at(number - first);
    const jobId = `order-${(Math.imul(number, 0x9e3779b1) >>> 0).toString(16)}`;
    return { name: "task", data: { at: due }, opts: { jobId, timestamp: due - DAY * 2, delay: DAY * 2 } };
  };
  async function caller() {
    while (next < first + count) {
      const tasks = Array.from({ length: Math.min(batch, first + count - next) }, () => task(next++));
      await (batch > 1 ? queue.addBulk(tasks) : queue.add(tasks[0].name, tasks[0].data, tasks[0].opts));
    }
  }
  await Promise.all(Array.from({ length: batch > 1 ? BATCHES_AT_ONCE : CALLERS }, caller));
  return Math.round((count * 1000) / (performance.now() - began));
}

async function lateness(count) {
  while (late.length < count) await sleep(100);
  const sorted = late.sort((one, other) => one - other);
  late = [];
  return { p50: sorted[count >> 1], p99: sorted[Math.ceil(count * 0.99) - 1], max: sorted.at(-1) };
}

const far = Date.now() + DAY;
const inBatches = await set(many, BATCH, (place) => far + place);
const oneAtATime = await set(singles, 1, (place) => far + place);
const ahead = (count) => Date.now() + 1000 + Math.round((2000 * count) / inBatches);
const first = ahead(perSecond * seconds);
await set(perSecond * seconds, BATCH, (place) => first + Math.floor((place * 1000) / perSecond));
const steady = await lateness(perSecond * seconds);
const instant = ahead(many);
await set(many, BATCH, () => instant);
const burst = await lateness(many);

await worker.close();
await queue.close();
redis.kill();
await once(redis, "exit");
await rm(dir, { recursive: true });
console.log(
  JSON.stringify({
    set_in_batches_per_second: inBatches,
    set_one_at_a_time_per_second: oneAtATime,
    lateness_ms: steady,
    burst_seconds: burst.max / 1000,
  }),
);
