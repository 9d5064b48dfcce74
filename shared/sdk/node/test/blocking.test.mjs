import assert from "node:assert/strict";
import { test } from "node:test";
import { Bench } from "./bench.mjs";

const HANDED_BACK = [{ attempt: "a", nonce: 1, outcome: "handed_back" }];

function grantedButNotStarted(extra) {
  const bench = new Bench();
  bench.grant(bench.offer("a"), extra);
  bench.isBlocked = true;
  return [bench, bench.starts[0]];
}

test("a grant that goes stale behind a blocked event loop is handed back and never starts", () => {
  const [bench, start] = grantedButNotStarted();
  bench.pass(3000);
  assert.deepEqual(bench.last("heartbeat").body.holding, ["a"]);
  assert.deepEqual(bench.reports(), []);
  bench.pass(25);
  assert.deepEqual(bench.reports(), HANDED_BACK);
  assert.equal(bench.board.start(start, start.startBy), false);
});

test("after a freeze, a stale grant does not start even if the handlers' thread wakes first", () => {
  const [bench, start] = grantedButNotStarted();
  bench.now += 3001;
  assert.equal(bench.board.start(start, bench.now), false);
  bench.pass(25);
  assert.deepEqual(bench.reports(), HANDED_BACK);
});

test("a short lease makes a grant stale sooner", () => {
  const [bench, start] = grantedButNotStarted({ lease_ms: 1500 });
  assert.equal(bench.board.start(start, bench.now + 1000), false);
  assert.equal(bench.board.start(start, bench.now + 999), true);
});

for (const [what, happen] of Object.entries({
  "a cancel": (core) => core.directed({ cancel: [{ attempt: "a" }] }),
  "a drain": (core) => core.directed({ drain: true }),
  "a shutdown": (core) => core.fromHandlers({ kind: "shutdown", graceMs: 1000 }),
})) {
  test(`${what} hands back a grant that has not started, but not one that has`, () => {
    const [bench, start] = grantedButNotStarted();
    happen(bench.core);
    assert.equal(bench.board.start(start, bench.now), false);
    assert.deepEqual(bench.reports(), HANDED_BACK);

    const started = new Bench();
    started.run("a");
    happen(started.core);
    assert.deepEqual(started.reports(), []);
  });
}

test("a withdrawn grant cannot start on the ticket of the next one in its slot", () => {
  const [bench, withdrawn] = grantedButNotStarted();
  bench.core.directed({ cancel: [{ attempt: "a" }] });
  bench.grant(bench.offer("b"));
  assert.equal(bench.starts[1].slot, withdrawn.slot);
  assert.equal(bench.board.start(withdrawn, bench.now), false);
  assert.equal(bench.board.start(bench.starts[1], bench.now), true);
});

test("a timeout counts from the handler's start, and shows while the loop is blocked", () => {
  const [bench, start] = grantedButNotStarted({ timeout_ms: 1000 });
  bench.pass(2000);
  assert.ok(bench.board.start(start, bench.now));
  bench.pass(975);
  assert.equal(bench.board.stop(start.slot), undefined);
  bench.pass(25);
  bench.core.directed({ cancel: [{ attempt: "a" }] });
  assert.equal(bench.board.stop(start.slot).reason, "timed_out");
});

test("no work is taken while the loop is blocked", () => {
  const bench = new Bench();
  bench.isBlocked = true;
  bench.pass(750);
  assert.equal(bench.last("heartbeat").body.free, 0);
  assert.deepEqual(bench.offer("a").body.hand_back, ["a"]);
  bench.isBlocked = false;
  bench.pass(25);
  assert.equal(bench.last("heartbeat").body.free, 4);
  assert.deepEqual(bench.offer("a").body.start, ["a"]);
});
