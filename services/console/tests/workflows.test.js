import { expect, test } from "@playwright/test";
import { changed } from "../src/lib/draft.ts";
import { allOn, depths } from "../src/lib/shape.ts";
import { changeStep, removeStep, renameStep, stepsOf } from "../src/pages/editor/steps.ts";
import { errorLine, originOf } from "../src/pages/runs/lines.ts";
import { criticalPath } from "../src/pages/workflow/steps.ts";
import { arrange } from "../src/ui/graph/arrange.ts";
import { NODE_HEIGHT, NODE_WIDTH, neighbour } from "../src/ui/graph/geometry.ts";

const upTo = (n) => [...Array(n).keys()];
const names = (steps) => steps.map(({ name }) => name);
const DIAMOND = [[], [0], [0], [1, 2]];

for (const [title, shape] of Object.entries({
  "a diamond": DIAMOND,
  "400 in parallel": [[], ...upTo(400).map(() => [0]), upTo(401).slice(1)],
  "1,000 in a row, the last after all others": upTo(1000).map((n) => (n === 999 ? upTo(n) : n ? [n - 1] : [])),
})) {
  test(`in ${title}, no steps overlap and every arrow points onward`, () => {
    const { corners, arrows } = arrange({ shape, direction: "right" });
    expect(arrows).toHaveLength(shape.flat().length);
    expect(arrows.filter(({ from, to }) => corners[to].left <= corners[from].left + NODE_WIDTH)).toEqual([]);
    const touch = (a, b) => a !== b && Math.abs(a.left - b.left) < NODE_WIDTH && Math.abs(a.top - b.top) < NODE_HEIGHT;
    expect(corners.filter((a) => corners.some((b) => touch(a, b)))).toEqual([]);
  });
}

test("a cycle is found, and can still be drawn", () => {
  const shape = [[], [0, 2], [1], [2], [4]];
  expect(depths(shape)).toEqual([0, undefined, undefined, undefined, undefined]);
  const { arrows } = arrange({ shape, direction: "down" });
  expect(arrows.filter(({ path }) => !path.includes("NaN"))).toHaveLength(4);
});

test("the arrow keys follow the flow, and stop at its edge", () => {
  const arranged = arrange({ shape: DIAMOND, direction: "down" });
  const [left, right] = [1, 2].sort((a, b) => arranged.corners[a].left - arranged.corners[b].left);
  const from = (place, key) => neighbour(arranged, "down", place, key);
  expect([from(left, "ArrowUp"), from(left, "ArrowDown"), from(left, "ArrowRight")]).toEqual([0, 3, right]);
  expect([from(0, "ArrowUp"), from(0, "ArrowLeft"), from(0, "Tab")]).toEqual([0, 0, undefined]);
});

test("the critical path goes through what each step waited for longest", () => {
  const at = (second) => (second === undefined ? null : new Date(second * 1000).toISOString());
  const step = (name, after, began, ended, status) => ({
    name,
    after,
    status,
    began_at: at(began),
    ended_at: at(ended),
  });
  const early = [step("a", [], 0, 1), step("slow", ["a"], 1, 9), step("quick", ["a"], 1, 2)];
  const ended = [...early, step("join", ["slow", "quick"], 9, 10), step("rescue", ["join"], 10, 10, "skipped")];
  expect(names(criticalPath(ended))).toEqual(["a", "slow", "join"]);
  const open = [...early, step("open", ["quick"], 2), step("later", ["open"])];
  expect(names(criticalPath(open))).toEqual(["a", "quick", "open"]);
});

test("renaming and removing a step keep its links, and steps that have no settings", () => {
  const job = { steps: { a: {}, b: { after: "a", handler: "x" }, c: { after: ["b"], for_each: "b" }, d: null } };
  expect(names(allOn("after", stepsOf(job), "a"))).toEqual(["b", "c"]);
  expect(Object.entries(renameStep(job, "b", "__proto__").steps)).toEqual([
    ["a", {}],
    ["__proto__", job.steps.b],
    ["c", { after: ["__proto__"], for_each: "__proto__" }],
    ["d", null],
  ]);
  expect(removeStep(job, "b").steps).toEqual({ a: {}, c: { after: ["a"], for_each: "b" }, d: null });
  expect(changeStep(job, "b", () => ({})).steps).toEqual({ ...job.steps, b: {} });
  expect(changed(job, { steps: { ...job.steps, e: {} } })).toEqual(["steps"]);
});

test("a log's line is told from those of other steps and items", () => {
  const origins = [{}, { step: "a" }, { step: "a", item: 0 }, { step: "a", shard: 2 }];
  const lines = origins.map((it, place) => ({ shard: 0, attempt: 1, text: "error", number: place + 1, ...it }));
  expect(lines.map(originOf)).toEqual(["0#1", "a#1", "a[0]#1", "a:2#1"]);
  expect(origins.map((it) => errorLine(lines, { shard: 0, number: 1, ...it }))).toEqual([1, 2, 3, 4]);
});
