import assert from "node:assert/strict";
import { test } from "node:test";
import { runHandler } from "jetjob/testing";
import { Bench } from "./bench.mjs";

const STEP = { name: "statement", inputs: 0 };

test("a step reads its inputs and its item, and sets an output", async () => {
  const inputs = { extract: { day: "2026-12-01" }, quiet: null };
  const { message, output } = await runHandler(
    ({ step, input, inputs, item, itemIndex, setOutput }) => {
      setOutput("replaced");
      setOutput([input("extract", ({ day }) => new Date(day)), input("quiet"), inputs(), item(), itemIndex]);
      return step;
    },
    { step: "statement", inputs, item: null, itemIndex: 2 },
  );
  assert.deepEqual([message, output], ["statement", ["2026-12-01T00:00:00.000Z", null, inputs, null, 2]]);
});

test("what cannot be read is named", async () => {
  const step = { inputs: { extract: 1, quiet: null } };
  for (const [handler, options, message] of [
    [(ctx) => ctx.input("toString"), step, '"toString" is not an input of this step, which has extract, quiet'],
    [(ctx) => ctx.input("extract", () => assert.fail("no list")), step, 'cannot read the input "extract": no list'],
    [(ctx) => ctx.item(), step, "there is no item: this is not a step with for_each"],
    [(ctx) => ctx.inputs(), {}, "there are no inputs: this is not a step of a workflow"],
  ]) {
    const result = await runHandler(handler, options);
    assert.deepEqual([result.outcome, result.message], ["failed", message]);
  }
});

test("an output that is no JSON fails a step, and not a plain job", async () => {
  const cycle = [];
  cycle.push(cycle);
  for (const value of [{ rate: NaN }, cycle, 1n, undefined, new Map(), Promise.resolve(), ["\ud800"]]) {
    const handler = (ctx) => ctx.setOutput(value);
    assert.match((await runHandler(handler, { step: "a" })).message, /^the output cannot be made JSON: /);
    const plain = await runHandler(handler);
    assert.deepEqual([plain.outcome, "output" in plain], ["succeeded", false]);
  }
});

test("a failure has no output", async () => {
  const handler = (ctx) => {
    ctx.setOutput(1);
    throw new Error("late");
  };
  assert.equal("output" in (await runHandler(handler, { step: "a" })), false);
});

test("items get their inputs once, and log under the executor's own app", () => {
  const bench = new Bench();
  bench.grant(bench.offer("a", "b"), { job: "finance/close", step: { ...STEP, item: "7", item_index: 0 } });
  assert.deepEqual([bench.starts.length, bench.inputs], [2, [["{}"]]]);
  bench.log(bench.starts[0].slot, "line");
  const [{ subject, body }] = bench.storeAll("log");
  assert.deepEqual([subject, body[0].step, body[0].item], ["jetjob.log.billing.close", "statement", 0]);
  assert.equal(bench.last("heartbeat").body.steps, true);
});

test("a step whose inputs are not in the reply is handed back", () => {
  const bench = new Bench();
  bench.grant(bench.offer("a"), { step: { ...STEP, inputs: 1 } });
  assert.equal(bench.reports()[0].outcome, "handed_back");
});

test("an output over the limit is reported by its size", () => {
  const bench = new Bench();
  const largest = JSON.stringify("x".repeat(65_534));
  bench.end(bench.run("a", { step: STEP }), largest);
  bench.end(bench.run("b", { step: STEP }), JSON.stringify("账".repeat(22_000)));
  const [fits, tooLarge] = bench.reports().map(({ output, output_bytes }) => [output, output_bytes]);
  assert.deepEqual(fits, [largest, undefined]);
  assert.deepEqual(tooLarge, [undefined, 66_002]);
});

test("unsent outputs are bounded, and their lists fit a message", () => {
  const bench = new Bench();
  const output = JSON.stringify('"'.repeat(32_767));
  for (let number = 0; number < 512; number++) bench.end(bench.run(`${number}`, { step: STEP }), output);
  assert.deepEqual(bench.offer("full").body.hand_back, ["full"]);
  assert.ok(bench.storeAll("callback").every(({ bytes }) => bytes < 512 * 1024));
  assert.deepEqual(bench.offer("room").body.start, ["room"]);
});
