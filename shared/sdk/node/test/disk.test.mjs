import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Lock } from "../dist/lock.js";
import { Store } from "../dist/worker/store.js";
import { scratch } from "./folders.mjs";

const TAKEN = /another executor is using the data directory/;
const SILENT = { info() {}, warn() {} };
const result = (attempt) => ({
  callback: "jetjob.callback.billing.0",
  json: JSON.stringify({ attempt, nonce: 1, outcome: "succeeded", message: "对账\n完成" }),
});

/** As an instance that has ended. Its store takes the lock again if it is used. */
async function open(root, instance, scope = "billing.one") {
  const lock = new Lock({ folder: root, name: "000000000000.lock" });
  const opened = await Store.open(lock, scope, instance, SILENT);
  await opened[0].finish();
  await lock.release();
  return opened;
}

const leftBy = async (root, instance) => (await open(root, "reader"))[1].find((one) => one.instance === instance);

test("the lock holds while its process is frozen, and ends when that is killed", async (t) => {
  const folder = join(scratch(t), process.platform === "linux" ? "long".repeat(50) : "short");
  const hold = `import(process.argv[1]).then(({ Lock }) => Lock.take(process.argv[2])).then(() => {
    console.log("locked");
    process.stdin.resume();
  })`;
  const holder = spawn(process.execPath, ["-e", hold, new URL("../dist/lock.js", import.meta.url).href, folder]);
  t.after(() => holder.kill("SIGKILL"));
  await once(holder.stdout, "data");
  holder.kill("SIGSTOP");
  await assert.rejects(Lock.take(folder), TAKEN);
  holder.kill("SIGKILL");
  await once(holder, "exit");
  await (await Lock.take(folder)).release();
  assert.deepEqual(readdirSync(folder), []);
});

test("contenders that start together never share the lock", async (t) => {
  const folder = scratch(t);
  const tries = await Promise.allSettled(Array.from({ length: 8 }, () => Lock.take(folder)));
  const winners = tries.filter(({ status }) => status === "fulfilled");
  assert.ok(winners.length <= 1);
  for (const { reason } of tries) if (reason) assert.match(reason.message, TAKEN);
  await winners[0]?.value.release();
  await (await Lock.take(folder)).release();
});

test("a file that is torn gives its whole results", async (t) => {
  const root = scratch(t);
  const [store] = await open(root, "old");
  const saved = [result("a"), result("b")];
  store.save(1, saved);
  await store.finish();
  const path = join(root, "results/billing.one/old/000000000001.jsonl");
  const bytes = readFileSync(path);
  const second = bytes.lastIndexOf("\n", -2);
  for (const [length, count] of [
    [0, 0],
    [5, 0],
    [second - 5, 0],
    [second, 1],
    [second + 9, 1],
    [bytes.length, 2],
  ]) {
    writeFileSync(path, bytes.subarray(0, length));
    assert.deepEqual((await leftBy(root, "old")).results, saved.slice(0, count));
  }
  writeFileSync(path, '{"format":2}\n');
  await assert.rejects(open(root, "new"), /format 2 by a newer executor/);
});

test("stored results are removed, and another cluster's are left alone", async (t) => {
  const root = scratch(t);
  const [store] = await open(root, "old");
  for (const file of [1, 2]) store.save(file, [result(`${file}`)]);
  await store.finish();
  store.save(3, [result("3")]);
  for (const file of [1, 3]) store.forget(file);
  await store.finish();
  const [elsewhere, predecessors] = await open(root, "moved", "billing.two");
  elsewhere.forgetPredecessors();
  await elsewhere.finish();
  assert.deepEqual(predecessors, []);
  assert.deepEqual((await leftBy(root, "old")).results, [result("2")]);
});

test("results that cannot be saved are an error, and are saved once the disk is back", async (t) => {
  const root = scratch(t);
  const [store] = await open(root, "old");
  const obstacle = join(root, "results/billing.one/old/000000000001.jsonl");
  mkdirSync(obstacle);
  store.save(1, [result("a")]);
  await assert.rejects(store.finish(), /cannot save results in .*EISDIR/);
  rmSync(obstacle, { recursive: true });
  await store.finish();
  assert.deepEqual((await leftBy(root, "old")).results, [result("a")]);
});

test("whatever is deleted is made again", async (t) => {
  for (const deleted of ["", "results", "000000000000.lock", "results/billing.one/new/000000000001.jsonl"]) {
    const root = scratch(t);
    for (const instance of ["old", "new"]) {
      const [store] = await open(root, instance);
      store.save(1, [result(instance)]);
      await store.finish();
      rmSync(join(root, deleted), { recursive: true, force: true });
      await store.finish();
      await assert.rejects(Lock.take(root), TAKEN);
    }
    for (const instance of ["old", "new"]) assert.deepEqual((await leftBy(root, instance)).results, [result(instance)]);
  }
});
