import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { GiveUp, Later } from "jetjob";
import { runHandler } from "jetjob/testing";

const throwing = (value) =>
  runHandler(() => {
    throw value;
  });

test("a handler gets what the test gives, and its log and progress are kept", async () => {
  const result = await runHandler(
    ({ params, log, progress, idempotencyKey }) => {
      log("one\r\n\ntwo\n");
      log("");
      log({ rate: "100%s" });
      for (const percent of [40.9, 250, NaN]) progress(percent, params);
      return idempotencyKey;
    },
    { params: "东区", job: "billing/statements", scheduledAt: new Date("2027-02-28T18:00:00Z") },
  );
  assert.deepEqual(result, {
    outcome: "succeeded",
    message: "billing/statements/2027-02-28T18:00:00Z/0",
    shardIgnored: false,
    log: ["one", "", "two", "", "{ rate: '100%s' }"],
    progress: [40, 100, 0].map((percent) => ({ percent, message: "东区" })),
  });
});

test("a local due time gives the instant and the date", async () => {
  const handler = ({ scheduledAt, scheduledDate }) => `${scheduledAt.toISOString()} ${scheduledDate}`;
  const { message } = await runHandler(handler, { scheduledLocal: "2026-12-01T02:00:00+08:00" });
  assert.equal(message, "2026-11-30T18:00:00.000Z 2026-12-01");
});

test("what is thrown decides the outcome", async () => {
  const hostile = Object.defineProperty(new Error(), "message", { get: () => assert.fail() });
  for (const [thrown, outcome, message, afterMs] of [
    [new Error("no"), "failed", "no"],
    [new RangeError(), "failed", "RangeError"],
    ["text", "failed", "text"],
    [undefined, "failed", "undefined"],
    [hostile, "failed", "the handler threw a value that cannot be printed"],
    [new GiveUp("never"), "gave_up", "never"],
    [new Later(1.5, "busy"), "later", "busy", 2],
  ]) {
    const result = await throwing(thrown);
    assert.deepEqual([result.outcome, result.message, result.afterMs], [outcome, message, afterMs]);
  }
  for (const delay of [NaN, -1, Infinity, "soon"]) assert.throws(() => new Later(delay), RangeError);
});

test("the log has the trace, with its cause", async () => {
  const { log } = await throwing(new Error("outer", { cause: new Error("inner") }));
  assert.match(log.join("\n"), /outer\n\s+at .*handlers\.test\.mjs.*inner/s);
});

test("the log has every cause once, and none of an error's other properties", async () => {
  const request = { headers: { authorization: "secret" } };
  const refused = Object.assign(new Error("refused", { cause: request }), { request });
  const all = new AggregateError([refused, "too slow"], "no mirror");
  all.cause = all;
  const { log } = await throwing(all);
  assert.deepEqual(
    log.filter((line) => !/^\s+at /.test(line)),
    ["AggregateError: no mirror", "Caused by: Error: refused", "Caused by: too slow", "Caused by: [object Object]"],
  );
});

test("after a stop, a failure takes its reason and a success stands", async () => {
  const stop = new AbortController();
  const waiting = runHandler(({ signal }) => sleep(1e6, "done", { signal }), stop);
  stop.abort();
  assert.equal((await waiting).outcome, "cancelled");

  const options = { signal: AbortSignal.abort(), stopReason: "timed_out" };
  assert.equal((await runHandler(({ signal }) => signal.throwIfAborted(), options)).outcome, "timed_out");
  const { outcome, message } = await runHandler(({ stopReason }) => stopReason, options);
  assert.deepEqual([outcome, message], ["succeeded", "timed_out"]);
});

test("a shard counts as ignored unless it is read", async () => {
  assert.equal((await runHandler(({ params }) => params, { shardTotal: 2 })).shardIgnored, true);
  assert.equal((await runHandler(({ shardIndex }) => `${shardIndex}`, { shardTotal: 2 })).shardIgnored, false);
});

test("a context that outlives its handler logs nothing", async () => {
  let kept;
  const { log } = await runHandler((ctx) => {
    kept = ctx;
  });
  kept.log("late");
  assert.deepEqual(log, []);
});

test("text is split and cut between characters, and lone surrogates are mended", async () => {
  for (const prefix of ["", "a", "ab", "abc", "\ud800"]) {
    const text = prefix + "账😀".repeat(6000);
    const { log, message } = await runHandler((ctx) => {
      ctx.log(text);
      return text;
    });
    assert.equal(log.join(""), text.toWellFormed());
    assert.ok([...log, message].every((piece) => Buffer.byteLength(piece) <= 16_384 && piece.isWellFormed()));
    assert.ok(text.toWellFormed().startsWith(message.replace(/… \[cut from 4200\d bytes\]$/, "")));
  }
  assert.equal((await runHandler(() => "😀".slice(0, 1))).message, "\ufffd");
});
