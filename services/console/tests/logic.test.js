import { expect, test } from "@playwright/test";
import { changed, merge, write } from "../src/lib/draft.ts";
import { readLabels } from "../src/lib/labels.ts";
import { periodMs, periodParts } from "../src/lib/period.ts";
import { readList, readTime } from "../src/lib/typed.ts";
import { daysOf, stretches, toggled } from "../src/pages/calendars/days.ts";
import { cronOf, recipeOf } from "../src/pages/editor/cron.ts";
import { draftOf } from "../src/pages/editor/draft.ts";
import { unquotedCron } from "../src/pages/editor/slip.ts";
import { layOut } from "../src/pages/job/layout.ts";
import { cellsOf } from "../src/pages/job/ticks.ts";
import { errorLine, finder, Lines } from "../src/pages/runs/lines.ts";
import { inRanges } from "../src/pages/runs/shards.ts";

test("shards are written as ranges", () => {
  expect([[], [4], [0, 1, 2, 5, 7, 8]].map(inRanges)).toEqual(["", "4", "0–2, 5, 7–8"]);
});

test("durations are read and split", () => {
  expect(["1d 2h", "1m 500ms", "soon", ""].map(periodMs)).toEqual([93_600_000, 60_500, undefined, undefined]);
  expect(periodParts(3_605_000, 2)).toEqual([[1, "h"]]);
  expect(periodParts(-5, 2)).toEqual([[0, "ms"]]);
});

test("the cron builder reads back what it writes, and nothing else", () => {
  const own = ["*/5 * * * * ?", "0 * * * * ?", "0 0 */6 * * ?", "0 5 3 * * ?", "0 0 0 ? * MON,SUN", "0 30 23 L * ?"];
  expect(own.map((cron) => cronOf(recipeOf(cron)))).toEqual(own);
  for (const cron of ["30 9 * * 1", "0 0 9-17 * * ?", "0 0 3 ? * 2", "0 0 3 ? * *", ""])
    expect(cronOf(recipeOf(cron))).not.toBe(cron);
});

test("a typed time is read whole, or not at all", () => {
  const local = new Date(2027, 4, 31, 9, 30).toISOString();
  for (const text of ["2027-05-31 09:30", "2027/5/31 9:30:00", "２０２７-05-31T09：30"])
    expect(readTime(text)).toEqual({ at: local });
  expect(readTime("2027-05-31T09:30:00.5+08:00")).toEqual({ at: "2027-05-31T01:30:00.500Z" });
  const faults = {
    form: ["05/31/2027 09:30", "2027-05-31 09:", "2027-05-31 09:30 pm", "2027-05-31 09:30:1"],
    no_time: ["2027-05-31"],
    no_such_time: [
      "2027-06-31 09:30",
      "2027-06-31T09:30:00Z",
      "2027-05-31 24:00",
      "2027-05-31 09:30:60",
      "0027-05-31 09:30",
    ],
  };
  for (const [fault, texts] of Object.entries(faults))
    for (const text of texts) expect(readTime(text), text).toEqual({ fault });
});

test("a typed list keeps a name with its address", () => {
  expect(readList('a@x.cn b@x.cn，Ann Lee <c@x.cn>; "Lee, Bo" <d@x.cn>,')).toEqual([
    "a@x.cn",
    "b@x.cn",
    "Ann Lee <c@x.cn>",
    '"Lee, Bo" <d@x.cn>',
  ]);
  expect(readList(" ")).toEqual([]);
});

test("a terminal's codes are left out of a log", () => {
  const lines = new Lines();
  lines.add(["\x1b[?25l\x1b(Ba\x1b[K", "\x1b]8;;http://x\x1b\\b\x1b]8;;\x07", "10%\r100%\r"].map((text) => ({ text })));
  expect(lines.kept.map(({ text }) => text)).toEqual(["a", "b", "100%"]);
});

test("the error of an attempt is its last alarming line, or else its last", () => {
  const texts = ["IOException: full", "\tat Errors.raise", "bye", "error of another shard", "done", "gone"];
  const lines = texts.map((text, place) => ({ text, number: place + 1, shard: [0, 0, 0, 1, 2, 2][place], attempt: 1 }));
  expect([0, 1, 2, 3].map((shard) => errorLine(lines, { shard, number: 1 }))).toEqual([1, 4, 6, undefined]);
});

test("a cron expression that needs quotes is found in the YAML", () => {
  for (const cron of ["*/5 * * * *", "* 1,2 * * *", "@daily"]) {
    for (const form of ["\n  cron: X # often", " {cron: X}", " {tz: UTC, cron: X, jitter: 1s}"]) {
      expect(unquotedCron(`name: a\nschedule:${form.replace("X", cron)}\n`)).toBe(cron);
    }
  }
  expect(unquotedCron("schedule: {cron: 0 0 * * 1,5, tz: UTC}")).toBe("0 0 * * 1,5");
  for (const fine of [
    "cron: 0 1,2 * * *",
    'cron: "*/5 * * * *"',
    "cron: *nightly",
    "schedule: {cron: 0 3 * * *, tz: UTC}",
  ]) {
    expect(unquotedCron(fine)).toBeUndefined();
  }
});

test("a draft leaves out state, defaults and emptied parents, but not an empty list of channels", () => {
  expect(draftOf({ name: "a", revision: 3, state: {}, retries: 0, alerts: [] })).toEqual({ name: "a", alerts: [] });
  expect(write({ expect: { start_within: "1m" } }, "expect.start_within", undefined)).toEqual({});
});

test("a merge keeps both people's changes, and never mixes two schedules", () => {
  const base = { owner: "Li", timeout: "1m", schedule: { cron: "@daily" } };
  const mine = { owner: "Li", schedule: { every: "1h" } };
  const theirs = { owner: "Wu", timeout: "1m", schedule: { cron: "@daily", tz: "UTC" } };
  expect(merge(base, mine, theirs)).toEqual({ owner: "Wu", schedule: { every: "1h" } });
  expect(changed({ schedule: { cron: "a", tz: "b" } }, { schedule: { tz: "b", cron: "a" } })).toEqual([]);
});

test("each job of a family stands right of all its parents, in a place of its own", () => {
  const links = ["cd", "ad", "ab", "bc", "ae", "xe"].map(([parent, child]) => ({ parent, child }));
  const places = layOut(links);
  for (const { parent, child } of links) expect(places.get(child).column).toBeGreaterThan(places.get(parent).column);
  expect(new Set([...places.values()].map((place) => JSON.stringify(place))).size).toBe(6);
  expect(layOut(["ab", "ba"].map(([parent, child]) => ({ parent, child }))).size).toBe(2);
});

test("a gap between two pages of the timeline is on the newer one", () => {
  const at = (hour) => `2026-01-01T0${hour}:00:00Z`;
  const run = (hour) => ({ id: `${hour}`, created_at: at(hour) });
  const gaps = [{ cause: "job_paused", from: at(3), until: at(4) }];
  const shape = (cells) => cells.map((cell) => cell.run?.id ?? "gap");
  expect(shape(cellsOf([run(6), run(5)], gaps, run(2), true))).toEqual(["gap", "5", "6"]);
  expect(shape(cellsOf([run(2), run(1)], gaps, undefined, false))).toEqual(["1", "2"]);
});

test("a log keeps its end within bounds, line by line and without colour codes", () => {
  const lines = new Lines(3, 12);
  lines.add([{ text: "one\r\ntwo\n" }, { text: "" }, { text: "\u001b[31mfour\u001b[0m" }]);
  expect(lines.kept.map(({ number, text }) => `${number} ${text}`)).toEqual(["2 two", "3 ", "4 four"]);
  lines.add([{ text: "0123456789" }]);
  expect(lines.kept.map(({ number }) => number)).toEqual([5]);
  expect("a.*[b] axb".split(finder(".*[B"))).toEqual(["a", ".*[b", "] axb"]);
});

test("labels are read whole or not at all", () => {
  expect(["a = b，c=d, ", ""].map(readLabels)).toEqual([{ a: "b", c: "d" }, {}]);
  for (const text of ["a", "a=", "a=b c=d", "a=b, a=c"]) expect(readLabels(text), text).toBeUndefined();
});

test("a day that is toggled twice is listed as it was", () => {
  const [friday, saturday] = ["2027-01-01", "2027-01-02"];
  for (const day of [friday, saturday]) {
    for (const stored of [{}, { [`off.${day}`]: true }, { [`on.${day}`]: true }]) {
      const toggle = (marks) => toggled(marks, stored, ["fri"], day);
      expect(toggle(stored)).not.toEqual(stored);
      expect(toggle(toggle(stored))).toEqual(stored);
    }
  }
});

test("a month has its own days, and only neighbours share a name", () => {
  expect(["2028-02", "2027-02", "9999-12"].map((month) => daysOf(month).length)).toEqual([29, 28, 31]);
  expect(stretches(daysOf("2027-02"), { "2027-02-05": "a", "2027-02-06": "a", "2027-02-08": "a" })).toEqual([
    { from: "2027-02-05", to: "2027-02-06", name: "a" },
    { from: "2027-02-08", to: "2027-02-08", name: "a" },
  ]);
});
