import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Bench } from "./bench.mjs";

const many = (count) => Array.from({ length: count }, (_, index) => `0-${index}-0-1`);
const linesOf = (lists) => lists.flatMap(({ body }) => body.flatMap(({ lines }) => lines));

test("heartbeats name the package's version", () => {
  const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url)));
  assert.equal(new Bench().last("heartbeat").body.sdk, `node/${version}`);
});

test("a grant counts only under the nonce that the attempt is open under", () => {
  const bench = new Bench();
  const first = bench.offer("a");
  bench.core.startAnswered(first, { refused: ["a"] });
  const second = bench.offer("a");
  bench.grant(first);
  assert.equal(bench.starts.length, 0);
  bench.grant(second);
  bench.grant(second);
  assert.equal(bench.starts.length, 1);
});

test("a grant whose job could not be a log's subject is handed back", () => {
  for (const job of ["other/job", "billing/a.>", "billing/"]) {
    const bench = new Bench();
    bench.grant(bench.offer("a"), { job });
    assert.equal(bench.reports()[0].outcome, "handed_back", job);
  }
});

test("slow answers narrow how much is asked for at once", () => {
  const bench = new Bench({ slots: 400 });
  const request = bench.offer(...many(400));
  bench.pass(1500);
  bench.core.startAnswered(request, { refused: request.body.start });
  assert.equal(bench.offer(...many(400)).body.start.length, 100);
});

test("a stored heartbeat renews a lease, unless that has run low meanwhile", () => {
  const bench = new Bench();
  const slot = bench.run("a", { lease_ms: 6000 });
  bench.pass(3000);
  bench.acknowledge(bench.last("heartbeat"));
  bench.pass(3000);
  assert.equal(bench.board.stop(slot), undefined);
  bench.now += 1000;
  bench.acknowledge(bench.last("heartbeat"));
  assert.equal(bench.board.stop(slot).reason, "disconnected");
});

test("a result waits for its log for 1 s, and is on disk from 200 ms until it is stored", () => {
  const bench = new Bench();
  const slot = bench.run("a");
  bench.log(slot, "line");
  bench.end(slot);
  bench.pass(175);
  assert.equal(bench.files.size, 0);
  bench.pass(800);
  assert.equal(bench.files.size, 1);
  assert.deepEqual(bench.reports(), []);
  bench.pass(25);
  assert.deepEqual(bench.reports(), [{ attempt: "a", nonce: 1, outcome: "succeeded" }]);
  assert.equal(bench.files.size, 0);
});

test("a full log buffer drops lines, and the log says how many", () => {
  const bench = new Bench({ logLimit: 2 ** 30 });
  const slot = bench.run("a");
  for (let line = 0; line < 2200; line++) bench.log(slot, "x".repeat(16_000));
  bench.end(slot);
  assert.equal(bench.board.logIsBehind, true);
  bench.pass(3000);
  assert.equal(bench.board.logIsBehind, false);
  const lists = bench.storeAll("log");
  const lines = linesOf(lists);
  assert.ok(lists.every(({ bytes }) => bytes < 2 ** 19));
  assert.match(lines.pop().text, new RegExp(`^\\[${2200 - lines.length} lines dropped`));
});

test("lines of several attempts share a list, each with its offset", () => {
  const bench = new Bench();
  const [a, b] = [bench.run("a"), bench.run("b")];
  bench.log(a, "1");
  bench.core.send();
  for (const slot of [a, b, a]) bench.log(slot, "more");
  const chunks = bench.storeAll("log")[1].body.map(({ run_id, offset, lines }) => [run_id, offset, lines.length]);
  assert.deepEqual(chunks, [
    ["a", 1, 2],
    ["b", 0, 1],
  ]);
});

test("progress takes turns when it does not fit in one heartbeat", () => {
  const bench = new Bench({ slots: 400 });
  bench.grant(bench.offer(...many(400)));
  for (const start of bench.starts) {
    bench.board.start(start, bench.now);
    bench.core.fromHandlers({ kind: "progress", slot: start.slot, progress: { percent: 1, message: "x".repeat(256) } });
  }
  bench.pass(6000);
  const turns = bench.all("heartbeat").map(({ body }) => body.progress.map(([attempt]) => attempt));
  assert.ok(turns.every((turn) => turn.length < 400));
  assert.equal(new Set(turns.flat()).size, 400);
});

test("the last heartbeat holds a handler that would not stop", () => {
  const bench = new Bench();
  const slot = bench.run("a");
  bench.core.fromHandlers({ kind: "shutdown", graceMs: 30_000 });
  bench.core.fromHandlers({ kind: "shutdown", graceMs: 0 });
  bench.pass(25);
  assert.equal(bench.board.stop(slot).reason, "interrupted");
  bench.pass(7000);
  const { state, holding } = bench.last("heartbeat").body;
  assert.deepEqual([bench.core.hasStopped, state, holding, bench.reports()], [true, "stopped", ["a"], []]);
});

test("heartbeats give the grace at once, and again when it is cut", () => {
  const bench = new Bench();
  bench.run("a");
  const graces = [30_000, 0, 0].map((graceMs) => {
    bench.core.fromHandlers({ kind: "shutdown", graceMs });
    bench.pass(100);
    return bench.last("heartbeat").body.grace_ms;
  });
  assert.deepEqual(graces, [30_000, 100, 100]);
});
