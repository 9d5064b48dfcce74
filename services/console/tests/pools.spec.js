import { expectAccessible } from "./accessibility.js";
import {
  button,
  card,
  expect,
  field,
  link,
  logIn,
  PASSWORD,
  poll,
  row,
  runToEnd,
  shell,
  status,
  test,
} from "./fixtures.js";

test("a pool shows who holds and who waits, as far as the viewer may see", async ({ page, visit, stack }) => {
  const { api } = stack;
  await visit("/pools");
  await button(page, "New pool").click();
  await field(page, "Name").fill("warehouse");
  await field(page, "Attempts at once").fill("1");
  await field(page, "Rate of starts").fill("often");
  await field(page, "Apps that may use it").fill("*");
  await button(page, "Save").click();
  await expect(field(page, "Rate of starts")).toHaveAccessibleDescription(/such as 100\/1m/);
  await expectAccessible(page, "a new pool");
  await field(page, "Rate of starts").fill("100/1m");
  await button(page, "Save").click();
  await expect(page.locator(".facts")).toContainText("100 in 1m");

  const job = { ...shell("sleep 600"), pool: "warehouse" };
  await api("PUT", "/apps/demo/jobs/holder", { ...job, pool_key: "<acme>" });
  await api("PUT", "/apps/billing/jobs/waiter", job);
  const { id } = await api("POST", "/apps/demo/jobs/holder/runs");
  await expect.poll(async () => (await api("GET", "/pools/warehouse")).state.holding).toBe(1);
  await poll(page);
  await expect(row(card(page, "Holding"), "demo/holder")).toContainText(`${id.slice(0, 8)}<acme>`);
  await visit("/jobs/billing/waiter");
  await button(page, "Run now").click();
  await field(page, "Pool key").fill("<acme>");
  await button(page.getByRole("dialog"), "Run now").click();
  await expect(status(page)).toHaveText("Waiting");
  await expect(page.locator(".about")).toContainText("the pool warehouse");
  const waiter = page.url().split("/").at(-1);
  await visit("/pools");
  await expect(row(page, "warehouse").getByRole("cell")).toContainText(["warehouse", "1", "1", "1"]);

  await api("PUT", "/users/bill", { password: PASSWORD, roles: { billing: "editor" } });
  await button(page, "Log out").click();
  await logIn(page, "bill");
  await link(page, "warehouse").click();
  await expect(card(page, "Waiting").getByRole("link")).toHaveText(["billing/waiter", waiter.slice(0, 8)]);
  await expect(row(card(page, "Holding"), "demo/holder")).not.toContainText("acme");
  await expect(card(page, "Holding").getByRole("link")).toHaveCount(0);
  await expect(page.locator("main .button")).toHaveCount(0);
  for (const run of [waiter, id]) await api("POST", `/runs/${run}/kill`, {});
});

test("the form edits where a job and its steps run, and drops nothing", async ({ page, visit, stack: { api } }) => {
  const path = "/apps/demo/jobs/placed";
  await api("PUT", "/pools/any", { apps: ["*"] });
  const own = { canary: { labels: { v: "3" }, percent: 0 }, pool: "any", pool_key: "k", priority: 0 };
  const steps = { one: { ...own, labels: {} } };
  await api("PUT", path, { handler: "greet", labels: { "a.b/c": "d" }, priority: 5, steps });
  await visit("/jobs/demo/placed/edit");
  const step = page.getByRole("group", { name: "Step one" });
  for (const kind of ["An approval", "A handler"]) await button(step, kind).click();
  for (const fold of ["Labels and canary", "Pool and priority"]) await page.getByText(fold).last().click();
  const ofJob = (label) => field(page, label).last();
  await ofJob("Canary's labels").fill("v2");
  await button(page, "Save").click();
  await expect(ofJob("Canary's labels")).toHaveAccessibleDescription(/NAME=VALUE/);
  await ofJob("Canary's labels").clear();
  await ofJob("Canary's labels").pressSequentially("v=2, os=linux");
  await ofJob("Canary's share, in %").fill("10");
  await ofJob("Pool").fill("any");
  await ofJob("Priority").fill("-20");
  await button(page, "Save").click();
  await expect(page.locator(".facts")).toContainText("Labelsa.b/c=dPoolanyPriority-20");
  const saved = await api("GET", path);
  expect([saved.canary, saved.steps]).toEqual([{ labels: { v: "2", os: "linux" }, percent: 10 }, steps]);
  await api("DELETE", path);
});

test("a canary is compared with the rest, and its executor has its labels", async ({ page, visit, stack }) => {
  const { api } = stack;
  const job = shell("exit 1");
  await api("PUT", "/apps/billing/jobs/tried", { ...job, canary: { labels: { version: "v2" }, percent: 100 } });
  const id = await runToEnd(stack, "billing/tried");
  const executor = await stack.startExecutor("billing", "newer", "--label", "version=v2", "--reserved");
  try {
    await expect.poll(async () => (await api("GET", "/executors")).items.map(({ name }) => name)).toContain("newer");
    await visit("/executors?app=billing");
    await expect(row(page, "newer")).toContainText("version=v2Reserved");
    await visit(`/runs/${id}`);
    await expect(card(page, "Attempts")).not.toContainText("Canary");
    await visit(`/runs/${await runToEnd(stack, "billing/tried")}`);
    await expect(card(page, "Attempts")).toContainText("newer Canary");
    await link(page, "Open the job").click();
    await expect(card(page, "Canary").locator("tbody tr")).toHaveText([/v2 · 100%11 \(100%\)/, /rest11 \(100%\)/]);
  } finally {
    await executor.stop();
    await api("DELETE", "/apps/billing/jobs/tried");
  }
});
