import { button, card, expect, field, link, runToEnd, test } from "./fixtures.js";

const GREET = { handler: "greet" };

test("the editor builds a cron, offers handlers, and puts errors beside their fields", async ({
  page,
  visit,
  stack,
}) => {
  await visit("/jobs/new?app=billing");
  await field(page, "Name").fill("weekly");
  await field(page, "Cron expression").fill("0 99 * * *");
  await expect(field(page, "Cron expression")).toHaveAccessibleDescription(/99/);
  await field(page, "Cron builder").selectOption("Weekly");
  for (const day of ["Tue", "Wed", "Thu", "Fri"]) await field(page, day).uncheck();
  await field(page, "Time of day").fill("09:30");
  await field(page, "Time zone").fill("Asia/Shanghai");
  await expect(page.getByText("At 09:30, only on Monday")).toBeVisible();
  await expect(page.getByRole("row", { name: /Mon \S+ 09:30:00 Mon \S+ 0[23]:30:00/ })).toHaveCount(5);
  await button(page, "greet").click();

  await page.getByText("Routing and shards").click();
  await field(page, "Shards").fill("5000");
  await page.getByText("Routing and shards").click();
  await button(page, "Create").click();
  await expect(field(page, "Shards")).toBeFocused();
  await expect(field(page, "Shards")).toHaveAccessibleDescription(/1000/);
  await field(page, "Shards").fill("2");

  await button(page, "YAML").click();
  const yaml = field(page, "YAML");
  await expect(yaml).toContainText("shards: 2");
  await yaml.press("Control+End");
  await page.keyboard.insertText("owner: 'Li");
  await expect(button(page, "Create")).toBeDisabled();
  await page.keyboard.insertText(" Na'");
  await button(page, "Form").click();
  await expect(field(page, "Owner")).toHaveValue("Li Na");
  await button(page, "Create").click();
  await expect(page.getByRole("heading", { name: "weekly" })).toBeVisible();
  expect(await stack.api("GET", "/apps/billing/jobs/weekly")).toMatchObject({
    schedule: { cron: "0 30 9 ? * MON", tz: "Asia/Shanghai" },
    handler: "greet",
    shards: 2,
    owner: "Li Na",
  });
});

test("cron in words numbers weekdays as each dialect does", async ({ page, visit }) => {
  await visit("/jobs/new");
  for (const [cron, day] of [
    ["30 9 * * 2", "Tuesday"],
    ["0 30 9 ? * 2", "Monday"],
  ]) {
    await field(page, "Cron expression").fill(cron);
    await expect(page.getByText(`only on ${day}`)).toBeVisible();
    await expect(page.getByRole("row", { name: new RegExp(`^${day.slice(0, 3)} `) })).toHaveCount(5);
  }
});

test("a look at another kind of schedule keeps the job's own", async ({ page, visit, stack }) => {
  const [path, schedule] = ["/apps/demo/jobs/settled", { cron: "0 0 2 LW * ?", tz: "Asia/Shanghai", jitter: "5s" }];
  await stack.api("PUT", path, { ...GREET, schedule });
  await visit("/jobs/demo/settled/edit");
  for (const kind of ["Fixed rate", "None", "Cron"]) await button(page, kind).click();
  await field(page, "Description").fill("looked at");
  await button(page, "Save").click();
  await expect(page).toHaveURL(/settled$/);
  expect(await stack.api("GET", path)).toMatchObject({ description: "looked at", schedule });
});

test("a job that nobody can run is marked, and saving shows the other warnings", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/stranded", { handler: "absent", children: ["unborn"] });
  await visit("/jobs?q=stranded");
  await expect(page.locator("tbody")).toContainText("No executor");
  await visit("/jobs/demo/stranded/edit");
  await field(page, "Description").fill("edited");
  await button(page, "Save").click();
  await expect(page.getByText("its child demo/unborn does not exist")).toBeVisible();
  await expect(page.getByText("No online executor can run this job.")).toBeVisible();
  await button(page, "Run now").click();
  await expect(field(page.getByRole("dialog"), "Executor").getByRole("option")).toHaveCount(1);
});

test("two people editing at once cannot overwrite each other unknowingly", async ({ page, visit, stack }) => {
  const path = "/apps/demo/jobs/shared";
  await stack.api("PUT", path, GREET);
  await visit("/jobs/demo/shared/edit");
  await field(page, "Description").fill("mine");
  // The other save lands after the click, when no polling could have warned of it.
  let isFirst = true;
  await page.route(`**${path}`, async (route) => {
    if (route.request().method() === "PUT" && isFirst) {
      isFirst = false;
      await stack.api("PUT", path, { ...GREET, retries: 7 });
    }
    await route.continue();
  });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("root changed this while you were editing it");
  await expect(page.getByRole("alert")).toContainText("Retries0→7");
  await expect(button(page, "Save")).toBeDisabled();
  expect((await stack.api("GET", path)).description).toBeUndefined();

  await button(page, "Keep my changes on top of theirs").click();
  await button(page, "Save").click();
  await expect(page).toHaveURL(/shared$/);
  expect(await stack.api("GET", path)).toMatchObject({ description: "mine", retries: 7 });
});

test("a copy cannot replace a job, and unsaved work is not left by accident", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/original", { ...GREET, params: "one" });
  await visit("/jobs/demo/original");
  await link(page, "Copy").click();
  await field(page, "Params").fill("two");
  await field(page, "Name").fill("original");
  await button(page, "Create").click();
  await expect(field(page, "Name")).toHaveAccessibleDescription("This name is taken.");

  await Promise.all([page.waitForEvent("dialog").then((dialog) => dialog.dismiss()), link(page, "Runs").click()]);
  await Promise.all([page.waitForEvent("dialog").then((dialog) => dialog.dismiss()), page.evaluate("history.back()")]);
  await expect(page).toHaveURL(/copy$/);
  await expect(field(page, "Params")).toHaveValue("two");
  await field(page, "Name").fill("second");
  await button(page, "Create").click();
  await expect(page).toHaveURL(/second$/);
  expect((await stack.api("GET", "/apps/demo/jobs/original")).params).toBe("one");
  expect((await stack.api("GET", "/apps/demo/jobs/second")).params).toBe("two");
});

test("search, then pause, resume and run in bulk", async ({ page, visit, stack }) => {
  const jobs = ["demo/bulk-a", "billing/bulk-b", "demo/other"].map((key) => ({
    ...GREET,
    app: key.split("/")[0],
    name: key.split("/")[1],
  }));
  await stack.api("POST", "/apply", { jobs });
  const paused = async () => (await stack.api("GET", "/jobs?paused=true&q=bulk")).items.length;
  await visit("/jobs");
  await page.getByLabel(/^Search name/).fill("bulk");
  await expect(page.locator("tbody tr")).toHaveCount(2);
  const bar = page.getByRole("group", { name: "Selected jobs" });
  for (const [verb, done, expected] of [
    ["Pause", "Paused 2 jobs.", 2],
    ["Resume", "Resumed 2 jobs.", 0],
  ]) {
    await field(page, "Select all on this page").check();
    await button(bar, verb).click();
    await expect(page.getByText(done)).toBeVisible();
    expect(await paused()).toBe(expected);
  }
  await field(page, "Select all on this page").check();
  await button(bar, "Run now").click();
  await button(page.getByRole("dialog"), "Run now").click();
  await expect(page.getByRole("link", { name: /^Succeeded/ })).toHaveCount(2);
  expect((await stack.api("GET", "/runs?job=demo/other")).items).toEqual([]);
});

test("a job's family is drawn, and a deleted job is restored from a version", async ({ page, visit, stack }) => {
  const path = "/apps/demo/jobs/middle";
  await stack.api("PUT", "/apps/demo/jobs/top", { ...GREET, children: ["middle"] });
  await stack.api("PUT", path, { ...GREET, params: "old", children: ["billing/bottom"] });
  await stack.api("PUT", path, { ...GREET, params: "new", children: ["billing/bottom"] });
  await visit("/jobs/demo/middle?tab=family");
  await expect(page.locator(".graph strong")).toHaveText(["top", "middle", "bottom"]);

  await button(page, "Delete").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await expect(page).toHaveURL(/#\/jobs$/);
  await visit("/jobs/demo/middle?tab=versions");
  await expect(page.getByText("old→new")).toBeVisible();
  await button(page, "Restore").last().click();
  await button(page.getByRole("dialog"), "Restore").click();
  await expect(page.getByText("Current")).toBeVisible();
  expect((await stack.api("GET", path)).params).toBe("old");
});

test("doctor's cure for a diamond keeps its lines", async ({ page, visit, stack }) => {
  const children = { end: [], left: ["end"], right: ["end"], top: ["left", "right"] };
  for (const [name, own] of Object.entries(children))
    await stack.api("PUT", `/apps/diamond/jobs/${name}`, { handler: "greet", children: own });
  await visit("/?app=diamond");
  await expect(page.locator(".trouble pre")).toHaveText(/^steps:\n {2}top: .*\n {2}left: /);
  for (const name of Object.keys(children)) await stack.api("DELETE", `/apps/diamond/jobs/${name}`);
});

test("the overview leads to a failing job", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/billing/jobs/broken", {
    script: { language: "shell", source: "exit 1" },
    schedule: { cron: "@yearly" },
  });
  await runToEnd(stack, "billing/broken");
  await visit("/?app=billing");
  await expect(card(page, "Outcomes")).toContainText("Failed");
  await expect(card(page, "Up next")).toContainText("billing/broken");
  await link(card(page, "Needs attention"), "billing/broken").first().click();
  await expect(page.getByRole("heading", { name: "broken" })).toBeVisible();
});

test("the form names a job's secrets, and a step can have its own or none", async ({ page, visit, stack: { api } }) => {
  const path = "/apps/demo/jobs/secretive";
  await api("PUT", path, { handler: "greet", steps: { one: { secrets: ["OWN"] } } });
  await visit("/jobs/demo/secretive/edit");
  const step = page.getByRole("group", { name: "Step one" });
  await expect(field(step, "Secrets")).toHaveValue("OWN");
  const ofJob = field(page, "Secrets").last();
  await ofJob.fill("DB_PASSWORD=hunter2");
  await button(page, "Save").click();
  await expect(ofJob).toHaveAccessibleDescription(/entry 1 is wrong/i);
  await ofJob.fill("DB_PASSWORD, API_KEY");
  await step.getByText("It needs no secrets").click();
  await button(page, "Save").click();
  await expect(page.locator(".facts")).toContainText("SecretsDB_PASSWORD, API_KEY");
  const { secrets, steps } = await api("GET", path);
  expect([secrets, steps]).toEqual([["DB_PASSWORD", "API_KEY"], { one: { secrets: [] } }]);
  await api("DELETE", path);
});
