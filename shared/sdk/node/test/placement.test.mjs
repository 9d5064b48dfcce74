import assert from "node:assert/strict";
import { test } from "node:test";
import { Backlog } from "../dist/core/backlog.js";
import { Bench, SUBJECTS } from "./bench.mjs";

test("the backlog keeps the best 10,000 by rank and then by arrival, and a repeat changes nothing", () => {
  const offers = Array.from({ length: 12_000 }, (_, n) => ({ attempt: `${n}`, rank: ((n * 7919) % 101) - 50 }));
  const backlog = new Backlog();
  for (const offer of offers) backlog.add(offer);
  const kept = offers.toSorted((a, b) => a.rank - b.rank).slice(0, 10_000);
  for (const { attempt } of kept) {
    if (attempt % 3 === 0) backlog.delete(attempt);
    else backlog.add({ attempt, rank: -99 });
  }
  const taken = [];
  for (let next = backlog.pop(); next; next = backlog.pop()) taken.push(next.attempt);
  const expected = kept.map(({ attempt }) => attempt).filter((attempt) => attempt % 3 !== 0);
  assert.deepEqual(taken, expected);
});

test("a reserved executor says so, never pulls, and asks for the best directed offers", () => {
  const bench = new Bench({ slots: 2, labels: new Map([["gpu", "a100"]]), reserved: true });
  const { labels, reserved } = bench.last("heartbeat").body;
  assert.deepEqual([labels, reserved], [{ gpu: "a100" }, true]);
  const offers = Object.entries({ c: 1, b: undefined, a: -1 }).map(([attempt, rank]) => ({
    attempt,
    handler: "work",
    rank,
  }));
  bench.core.directed({ trigger: { ...SUBJECTS, offers } });
  bench.core.send();
  assert.deepEqual([bench.last("start").body.start, bench.all("pull")], [["a", "b"], []]);
});
