import { button, expect, field, forEach, link, PASSWORD, poll, runToEnd, shell, test } from "../fixtures.js";

const GREET = { handler: "greet" };
const COUNT = 120;
const names = Array.from({ length: COUNT }, (_, number) => `n${String(number).padStart(3, "0")}`);

test.beforeAll(async ({ stack: { api } }) => {
  await api("POST", "/apply", { jobs: names.map((name) => ({ ...GREET, app: "many", name })) });
  await api("PUT", "/apps/demo/jobs/often", { ...GREET, overlap: "parallel", max_waiting: 200 });
  await Promise.all(names.map(() => api("POST", "/apps/demo/jobs/often/runs")));
});

const PAGED = {
  Jobs: ["/jobs?app=many", "tbody .job-name", "Next", "Previous"],
  Runs: ["/runs?job=demo/often", "tbody .whole-row", "Older", "Newer"],
  "Audit trail": ["/audit?app=many", ".entry .job-name", "Older", "Newer"],
};

test("each list keeps its page and scroll through Back", async ({ page, visit }) => {
  await forEach(PAGED, page, async ([path, rows, onward, back]) => {
    const first = page.locator(rows).first();
    await visit(path);
    const tops = [];
    for (const _ of [1, 2]) {
      tops.push(await first.getAttribute("href"));
      await button(page, onward).click();
      await expect(first).not.toHaveAttribute("href", tops.at(-1));
    }
    const last = page.locator(rows).last();
    await last.scrollIntoViewIfNeeded();
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    const top = await page.evaluate(() => scrollY);
    expect(top).toBeGreaterThan(0);
    await last.click();
    await expect(page.locator(".trail")).toBeVisible();
    await page.goBack();
    await expect.poll(() => page.evaluate(() => scrollY)).toBe(top);
    await button(page, back).click();
    await expect(first).toHaveAttribute("href", tops[1]);
  });
});

/** Each list with rows that can be acted on, and how to add one above the others. */
const LISTS = {
  "/jobs?app=many": ["Jobs", ({ api }) => api("PUT", "/apps/many/jobs/a-first", GREET)],
  "/runs?job=demo/often": ["Runs", (stack) => runToEnd(stack, "demo/often")],
  "/runs?job=demo/ailing&unresolved=true": [
    "Runs",
    async (stack, params) => {
      await stack.api("PUT", "/apps/demo/jobs/ailing", shell("exit 1"));
      await runToEnd(stack, "demo/ailing", { params });
    },
  ],
  "/audit?app=many": ["Audit trail", ({ api }) => api("DELETE", "/apps/many/jobs/a-first")],
  "/jobs/demo/often?tab=versions": ["Versions", ({ api }) => api("PUT", "/apps/demo/jobs/often", GREET)],
  "/access": [
    "Users",
    ({ api }, name) => api("PUT", `/users/${name}`, { password: PASSWORD, roles: { demo: "viewer" } }),
  ],
  "/alerts": [
    "Channels",
    ({ api }, name) => api("PUT", `/channels/${name}`, { kind: "slack", url: "http://127.0.0.1:9" }),
  ],
};

test("no row comes or goes under the pointer", async ({ page, visit, stack }) => {
  for (const [path, [label, add]] of Object.entries(LISTS)) {
    await test.step(path, async () => {
      if (add.length > 1) await add(stack, "a2");
      await visit(path);
      const first = page.locator(`[aria-label="${label}"] :is(tbody tr, li)`).first();
      await first.hover();
      const node = await first.elementHandle();
      const isFirst = () => first.evaluate((now, node) => now === node, node);
      await add(stack, "a1");
      await poll(page);
      await expect(button(page, "Show the changes")).toBeVisible();
      expect(await isFirst()).toBe(true);
      await page.mouse.move(0, 0);
      await expect.poll(isFirst).toBe(false);
    });
  }
});

test("a selection outlasts Next and Back, can be all that match, and is counted truly", async ({
  page,
  visit,
  stack,
}) => {
  await stack.api("POST", "/apps/many/jobs/n007/pause");
  await visit("/jobs?app=many");
  const bar = page.getByRole("group", { name: "Selected jobs" });
  await field(page, "Select many/n001").check();
  await button(page, "Next").click();
  await field(page, "Select many/n060").check();
  await link(page, "many/n061").click();
  await expect(page.getByRole("heading", { name: "n061" })).toBeVisible();
  await page.goBack();
  await expect(field(page, "Select many/n060")).toBeChecked();
  await expect(bar).toContainText("2 selected1 not on this page");
  await button(bar, "Select all that match").click();
  await expect(bar).toContainText(`${COUNT} selected`);
  await button(bar, "Resume").click();
  await button(page.getByRole("dialog"), "Resume").click();
  await expect(page.getByText(`Resumed 1 job. ${COUNT - 1} needed no change.`)).toBeVisible();
  expect((await stack.api("GET", "/jobs?app=many&paused=true")).items).toEqual([]);
  await expect(page.locator(":focus")).toHaveCount(1);
});

test("search takes several words, and a tag filters each list", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/billing/jobs/east-sync", {
    ...GREET,
    description: "每月客户对账单生成（华东区）",
    schedule: { cron: "@yearly" },
  });
  await visit("/jobs/billing/east-sync/edit");
  await field(page, "Tags").fill("月结, team:east");
  await field(page, "A success makes up for failures within").fill("0s");
  await button(page, "Save").click();
  await link(page, "月结").click();
  await expect(page.locator("tbody .job-name")).toHaveText(["billing/east-sync"]);
  expect(await stack.api("GET", "/apps/billing/jobs/east-sync")).toMatchObject({
    tags: ["月结", "team:east"],
    make_up_within: "0s",
  });
  await stack.api("PUT", "/apps/billing/jobs/untagged", { ...GREET, schedule: { cron: "@yearly" } });
  await runToEnd(stack, "billing/east-sync");
  const searches = {
    Jobs: ["/jobs", /^Search name/, "华东 对账", "tbody"],
    Runs: ["/runs", "Tag", "team:east", "tbody"],
    Upcoming: ["/", "Tag", "team:east", ".upcoming"],
    Audit: ["/audit", "Search", "east-sync job.create", ".entry"],
  };
  await forEach(searches, page, async ([path, label, text, rows]) => {
    await visit(path);
    await field(page, label).fill(text);
    await expect(page.locator(`${rows} .job-name`)).toHaveText(["billing/east-sync"]);
  });
});

test("Runs can show the last hour, day or week", async ({ page, visit }) => {
  await visit("/runs?job=demo/often&to=2020-01-01T00:00:00Z");
  await expect(page.getByText("No run matches")).toBeVisible();
  for (const [label, hours] of [
    ["Last hour", 1],
    ["Last day", 24],
    ["Last week", 168],
  ]) {
    const asked = page.waitForRequest((request) => {
      const from = new URL(request.url()).searchParams.get("from");
      return Math.round((Date.now() - Date.parse(from)) / 3_600_000) === hours;
    });
    await field(page, "Time range").selectOption(label);
    await asked;
    await expect(page.locator("tbody tr")).toHaveCount(50);
  }
});
