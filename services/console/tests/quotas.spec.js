import { button, card, expect, field, link, poll, runToEnd, shell, test } from "./fixtures.js";
import { startProxy } from "./proxy.js";
import { startStack } from "./stack.js";

// It has a cluster of its own, since an app is named for an hour after its logs were cut.
test("quotas refuse a job and remove old logs, and each page says so", async ({ page }) => {
  const stack = await startStack();
  const proxy = await startProxy(stack.url);
  const visit = (path) => page.goto(`${proxy.url}/#${path}`);
  const soon = (check) => expect(() => poll(page).then(check)).toPass({ intervals: [100], timeout: 30_000 });
  try {
    await stack.api("PUT", "/apps/demo/jobs/loud", shell('seq -f "%01000g" 700'));
    const oldest = await runToEnd(stack, "demo/loud");
    for (const _ of [1, 2, 3]) await runToEnd(stack, "demo/loud");

    await visit(`/login?token=${stack.token}`);
    await link(page.getByRole("navigation"), "Executors").click();
    const demo = card(page, "demo");
    await button(demo, "Quotas").click();
    await field(page.getByRole("dialog"), "Jobs").fill("1");
    await field(page, "Logs, in MiB").fill("1");
    await button(page, "Save").click();
    await expect(demo.locator(".facts .meter")).toHaveText(["1 / 1", /B \/ 1 MiB$/]);

    await visit("/jobs/new?app=demo");
    await field(page, "Name").fill("second");
    await field(page, "Handler").fill("greet");
    await button(page, "Create").click();
    await expect(page.getByRole("alert")).toContainText("The app is at its quota: the app demo would have 2 jobs");
    await field(page, "App").fill("billing");
    await button(page, "Create").click();
    await expect(page).toHaveURL(/billing\/second$/);

    await visit("/audit?q=app.quotas");
    await expect(page.locator(".entry")).toContainText(/changed the quotas ofdemo.*Logs1 MiB/);
    await visit("/executors");
    await soon(() => expect(demo.locator(".note")).toContainText("quota of 1 MiB", { timeout: 200 }));
    await expect.poll(async () => (await stack.api("GET", `/runs/${oldest}/logs?limit=1`)).items).toEqual([]);
    await visit(`/runs/${oldest}`);
    await expect(card(page, "Log")).toContainText("are gone: the logs of the app demo were over its quota of 1 MiB");
    await expect(card(page, "Log")).not.toContainText("no log");
  } finally {
    await page.close();
    proxy.stop();
    await stack.stop();
  }
});
