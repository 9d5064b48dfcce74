import { button, card, expect, field, link, runToEnd, shell, test } from "../fixtures.js";

test("a cron is worded as it fires, with its zone", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/odd-mondays", { handler: "greet", schedule: { cron: "0 9 */2 * 1" } });
  const { zone } = await stack.api("GET", "/cluster");
  for (const [path, place] of [
    ["/jobs?q=odd-mondays", "tbody"],
    ["/jobs/demo/odd-mondays", ".facts"],
    ["/jobs/demo/odd-mondays/edit", ".preview"],
  ]) {
    await visit(path);
    await expect(page.locator(place)).toContainText(new RegExp(`At 09:00, .*, only on Monday.*${zone}`));
  }
  await field(page, "Cron expression").fill("0 9 1 * 1");
  await expect(page.locator(".preview")).toContainText("and on Monday");
  await field(page, "Cron expression").fill("0 9 */2 * 1");
  await button(page, "中文").click();
  await expect(page.locator(".preview")).toContainText("仅星期一");
});

test("the overview names a paused app, and says when and how often a job has failed", async ({
  page,
  visit,
  stack,
}) => {
  await stack.api("PUT", "/apps/billing/jobs/twice-failed", shell("exit 1"));
  for (const _ of [1, 2]) await runToEnd(stack, "billing/twice-failed");
  await stack.api("PUT", "/apps/resting/jobs/a", { handler: "greet" });
  await stack.api("POST", "/apps/resting/pause");
  await visit("/");
  await expect(page.getByText("resting is paused, so none of its jobs fires.")).toBeVisible();
  await field(page, "App").selectOption("billing");
  const item = card(page, "Needs attention").getByRole("listitem").filter({ hasText: "twice-failed" });
  await expect(item).toContainText(/2 unresolved failures.*(now|ago)/);
  await link(item, "2 unresolved failures").click();
  await expect(page.locator("tbody .badge")).toHaveText(["Unresolved", "Unresolved"]);
});

test("a figure and a bar open the runs that ended in their time", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/billing/jobs/counted", shell("exit 1"));
  const { created_at, ended_at } = await stack.api("GET", `/runs/${await runToEnd(stack, "billing/counted")}`);
  const minute = Math.floor(Date.parse(ended_at) / 60_000) * 60_000;
  const step = new URLSearchParams({
    ended_from: new Date(minute).toISOString(),
    ended_to: new Date(minute + 59_999).toISOString(),
  });
  await visit("/?app=billing&range=1h");
  await card(page, "Outcomes").locator(`a[href$="${step}"]`).click();
  await expect(link(page, "billing/counted")).toBeVisible();
  await page.goBack();
  const figure = page.locator('.figures a[href*="status=failed&ended_from"]');
  const count = Number(await figure.textContent());
  await figure.click();
  await expect(page.locator("tbody tr")).toHaveCount(count);

  await visit(`/runs?job=billing/counted&to=${created_at}`);
  await expect(page.locator("tbody tr")).toHaveCount(1);
  await field(page, "Which time counts").selectOption("By when ended");
  await expect(page.getByText("No run matches")).toBeVisible();
});

test("a child that does not exist is drawn as missing", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/born", { handler: "greet" });
  await stack.api("PUT", "/apps/demo/jobs/hopeful", { handler: "greet", children: ["born", "imagined"] });
  await visit("/jobs/demo/hopeful?tab=family");
  await expect(page.locator(".graph a")).toHaveText(["demohopeful", "demoborn", "Missing · demoimagined"]);
});
