import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { Requests } from "../dist/core/requests.js";
import { Client, Executor } from "../dist/index.js";
import { define } from "../dist/jobs.js";
import { Relay } from "../dist/relay.js";
import { Tasks } from "../dist/tasks.js";
import { runHandler } from "../dist/testing.js";

function requestsOnMockTime(t) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const sent = [];
  return [new Requests("me", (_, json) => sent.push(json)), sent];
}

test("a request is repeated unchanged: after 2 s of silence, soon if no admin is there, and on a new connection", async (t) => {
  const [requests, sent] = requestsOnMockTime(t);
  const response = requests.request("{}");
  t.mock.timers.tick(2000);
  for (const answer of ["", '{"error":{"code":"unavailable","message":""}}']) {
    requests.answered(1, answer);
    t.mock.timers.tick(250);
  }
  requests.connected();
  requests.answered(1, '{"warnings":["done"]}');
  t.mock.timers.tick(5000);
  assert.deepEqual(await response, { warnings: ["done"] });
  assert.deepEqual(sent, Array(5).fill('{"executor":"me","number":1,"ask":{}}'));
});

test("a request is given up after 10 s, and at once if it is too large", async (t) => {
  const [requests] = requestsOnMockTime(t);
  const response = requests.request("{}");
  t.mock.timers.tick(10_000);
  assert.equal((await response).error.code, "unavailable");
  assert.equal((await requests.request("x".repeat(2 ** 20))).error.code, "too_large");
});

test("open requests are bounded, and end with their relay", async () => {
  const relay = new Relay();
  const calls = Array.from({ length: 10_001 }, () => relay.request({}).catch(({ code }) => code));
  relay.close("it is over");
  assert.deepEqual(await Promise.all(calls), [...Array(10_000).fill("closed"), "overloaded"]);
});

test("a thread that blocks gets its answer", async (t) => {
  const source = `
    const { parentPort, workerData } = require("node:worker_threads");
    const { answer } = require(workerData);
    parentPort.on("message", (question) => answer(question, JSON.parse(question.ask)));
    parentPort.postMessage("ready");`;
  const workerData = fileURLToPath(new URL("../dist/relay.js", import.meta.url));
  const [worker, relay] = [new Worker(source, { eval: true, workerData }), new Relay()];
  t.after(() => worker.terminate());
  await once(worker, "message");
  relay.attach((question) => worker.postMessage(question));
  relay.requestSync({});
  const error = { code: "wrong_state", message: "\u0001".repeat(9000) };
  assert.throws(() => relay.requestSync({ error }), { name: "RequestError", code: "wrong_state" });
});

test("a long list goes in parts, by number and by size", async () => {
  for (const [length, params, expected] of [
    [2001, "", [1000, 1000, 1]],
    [20, "x".repeat(16_384), [6, 6, 6, 2]],
  ]) {
    const sizes = [];
    const tasks = new Tasks(async ({ set_tasks }) => {
      sizes.push(set_tasks.tasks.length);
      return set_tasks;
    });
    const keys = Array.from({ length }, (_, index) => String(index));
    const answered = await tasks.scheduleMany(
      "close",
      keys.map((key) => ({ key, after: 1, params })),
    );
    assert.deepEqual([sizes, answered.map(({ key }) => key)], [expected, keys]);
  }
});

test("a wrong task is refused before anything is sent", async () => {
  const tasks = new Tasks(() => assert.fail("it was sent"));
  for (const when of [{}, { at: new Date(), after: 1 }, { at: new Date(NaN) }, { after: NaN }, { after: "soon" }]) {
    await assert.rejects(tasks.schedule("close", { key: "a", ...when }), { code: "invalid", message: /task "a"/ });
  }
  await assert.rejects(tasks.cancelMany("close", "key"), TypeError);
});

test("a call says why there is no connection", async () => {
  await assert.rejects(new Executor().tasks.get("close", "a"), { code: "closed", message: /has not started/ });
  const client = new Client({ app: "shop", nats: "no url" });
  await assert.rejects(client.tasks.get("close", "a"), { code: "closed", message: /not a NATS URL/ });
  await client.close();
  await assert.rejects(client.tasks.get("close", "a"), { code: "closed", message: /client is closed/ });
});

test("options become a job's fields", () => {
  assert.deepEqual(define("work", {}), { name: "work", handler: "work" });
  const extra = { tags: ["a"], schedule: { jitter: "1m" } };
  assert.deepEqual(define("work", { name: "monthly", cron: "0 2 * * *", businessDay: -1, retryBackoff: 1500, extra }), {
    name: "monthly",
    handler: "work",
    schedule: { cron: "0 2 * * *", business_day: -1, jitter: "1m" },
    retry_backoff: "1500ms",
    tags: ["a"],
  });
  assert.throws(() => define("work", { retrys: 3 }), /"work" has the unknown option retrys/);
});

test("runHandler records checkpoints and tasks", async () => {
  async function remind({ task, tasks, checkpoint, saveCheckpoint, saveCheckpointSync }) {
    await saveCheckpoint(`${checkpoint}1`);
    saveCheckpointSync("2");
    await tasks.schedule("close", { key: task, after: "90s", params: "17" });
    await tasks.cancel("remind", task);
    for await (const { key, status } of tasks.list("close")) return `${key} ${status}`;
  }
  const result = await runHandler(remind, { task: "order", checkpoint: "0" });
  assert.deepEqual([result.message, result.checkpoints], ["order pending", ["01", "2"]]);
  assert.deepEqual(result.scheduledTasks, [{ job: "close", key: "order", after: 90_000, params: "17" }]);
  assert.deepEqual(result.cancelledTasks, [{ job: "remind", key: "order" }]);
});
