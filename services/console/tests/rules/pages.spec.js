import { once } from "node:events";
import { createServer } from "node:http";
import { expectAccessible } from "../accessibility.js";
import { button, card, expect, link, PASSWORD, row, runToEnd, shell, test } from "../fixtures.js";

const APP = "an_app_whose_name_is_much_longer_than_any_phone_is_wide_and_more";
const NAME = "a_job_whose_name_is_much_longer_than_any_phone_is_wide";
const JOB = `/jobs/demo/${NAME}`;
let runId;
let workflowRunId;

/** Every page, with something that it shows once it has its data. */
const pages = () => [
  ["/", ".trouble"],
  ["/jobs?q=whose_name", ".strip a"],
  ["/jobs/new", ".preview td"],
  [JOB, ".story"],
  [`${JOB}?tab=tasks&task=${NAME}`, ".story"],
  [`${JOB}?tab=definition`, ".cm-line"],
  [`${JOB}?tab=family`, ".missing"],
  [`${JOB}?tab=versions`, ".version"],
  [`${JOB}/edit`, ".cm-line"],
  [`/runs?job=${NAME}&unresolved=true&time=end`, ".whole-row .badge"],
  [`/runs?executor=${APP}&by=${NAME}`, ".empty"],
  [`/runs/${runId}`, ".line.marked"],
  ["/jobs/demo/flow?step=each", ".flow button"],
  [`/runs/${workflowRunId}?step=${NAME}`, ".flow button"],
  [`/executors?app=${APP}`, ".empty"],
  ["/executors?app=demo", ".meter"],
  ["/alerts", ".badge"],
  ["/calendars", ".job-name"],
  [`/calendars/${NAME}`, ".day-holiday"],
  ["/blackouts", ".badge"],
  ["/shadow", ".badge"],
  ["/pools", ".job-name"],
  [`/pools/${NAME}`, ".badge"],
  ["/cluster", ".meter"],
  ["/access", ".badge"],
  [`/audit?target=demo/${NAME}`, ".entry"],
  ["/nowhere", "h1"],
];

test.beforeAll(async ({ stack }) => {
  const { api } = stack;
  const receiver = createServer((_, response) => response.writeHead(500).end("x".repeat(150)));
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  await api("PUT", "/channels/ailing", { kind: "webhook", url: `http://127.0.0.1:${receiver.address().port}` });
  await api("POST", "/tokens", { name: "lapsed", roles: { [APP]: "viewer" }, expires_in: "1s" });
  await api("PUT", `/users/${NAME}`, { password: PASSWORD, roles: { [APP]: "admin" } });
  await api("PUT", `/apps/${APP}/jobs/${NAME}`, { handler: "greet", description: "每月客户对账单生成（华东区）" });
  await api("POST", `/apps/${APP}/pause`);
  await api("PUT", `/apps/${APP}/quotas`, { jobs: 100_000, runs_per_second: 10_000, log_bytes: 1023 * 2 ** 20 });
  const day = "2097-01-01";
  await api("PUT", `/calendars/${NAME}`, { from: day, through: "2097-01-20", off: [day], names: { [day]: NAME } });
  await api("PUT", `/pools/${NAME}`, { limit: 2, rate: "100/1m", apps: ["demo", APP] });
  await api("PUT", `/apps/demo/jobs/${NAME}`, {
    pool: NAME,
    canary: { labels: { version: NAME }, percent: 10 },
    ...shell("seq -s, 200; echo 'error: no merchant' >&2; exit 1"),
    shards: 2,
    tags: ["月结", "a_tag_that_is_as_long_as_a_tag_may_be_40"],
    schedule: { cron: "@yearly" },
    children: ["unborn"],
    alerts: ["ailing"],
  });
  const window = { from: `${day}T00:00:00Z`, to: `${day}T04:00:00Z`, reason: NAME };
  const discrepancies = [{ kind: "fired_twice", at: window.from, log_ids: [1, 2] }];
  const counts = { xxl_job_id: 1, agreed: 1e6, missed: 0, doubled: 1, differing: 0, discrepancies };
  const comparison = { app: APP, from: window.from, to: window.to, left_out: 3 };
  await api("PUT", `/apps/${APP}/comparison`, { ...comparison, jobs: [{ ...counts, job: `${APP}/${NAME}` }] });
  await api("PUT", `/blackouts/${NAME}`, { ...window, apps: [APP], jobs: [`demo/${NAME}`] });
  await api("PUT", `/apps/demo/jobs/${NAME}/tasks/${NAME}`, { after: "1d", params: APP });
  runId = await runToEnd(stack, `demo/${NAME}`);
  await api("PUT", "/apps/demo/jobs/flow", {
    steps: { [NAME]: shell("exit 1"), each: { after: [NAME], for_each: NAME, handler: "greet" } },
  });
  workflowRunId = await runToEnd(stack, "demo/flow");
  await expect.poll(async () => (await api("GET", "/channels/ailing")).error).toBeTruthy();
});

for (const [title, locale, colorScheme, width] of [
  ["in English on a desktop", "en-US", "light", 1400],
  ["in Chinese on a dark phone", "zh-CN", "dark", 390],
]) {
  test.describe(title, () => {
    test.use({ locale, colorScheme, viewport: { width, height: 800 } });

    test("every page fits, hides no cell, and passes the accessibility checker", async ({ page, visit }) => {
      for (const [path, ready] of pages()) {
        await visit(path);
        await expect(page.locator(`main ${ready}`).first(), path).toBeVisible();
        await expect(page.getByRole("progressbar")).toHaveCount(0);
        await expect(page.getByRole("alert")).toHaveCount(0);
        const faults = await page.evaluate(() => {
          const all = (selector) => [...document.querySelectorAll(`main :is(${selector})`)];
          const hidden = all("td").filter((cell) => cell.textContent && !cell.checkVisibility());
          const outside = all(".button, .badge, .card, code, select, input, td").filter(
            (it) => it.getBoundingClientRect().right > document.documentElement.clientWidth,
          );
          const scrolled = [document.documentElement, ...all(".steady .scroll")].filter(
            (it) => it.scrollWidth > it.clientWidth,
          );
          return [...hidden, ...outside, ...scrolled].map((it) => it.outerHTML.slice(0, 150));
        });
        expect.soft(faults, path).toEqual([]);
        await expectAccessible(page, path);
      }
    });
  });
}

test.describe("on a dark, Chinese phone", () => {
  test.use({ locale: "zh-CN", colorScheme: "dark", viewport: { width: 390, height: 740 } });

  test("trouble is in sight, and fields have Chinese names", async ({ page, visit, browserName }) => {
    await visit("/alerts");
    // Firefox cannot be told to prefer a dark theme.
    if (browserName !== "firefox") await expect(page.locator("body")).toHaveCSS("background-color", "rgb(16, 18, 23)");
    await expect(row(card(page, "告警渠道"), "ailing").getByText("错误")).toBeVisible();
    await button(page, "菜单").click();
    await link(page, "用户与令牌").click();
    await expect(row(page, "lapsed").getByText("已过期")).toBeVisible();
    for (const path of ["/audit", "/audit?app=demo", `${JOB}?tab=versions`]) {
      await visit(path);
      await expect(page.locator(".differences dt").first()).toBeAttached();
      const names = await page.locator(".differences dt").allTextContents();
      expect(names.filter((name) => !/\p{Script=Han}/u.test(name))).toEqual([]);
    }
  });
});
