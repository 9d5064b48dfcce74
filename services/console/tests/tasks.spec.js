import { button, card, expect, field, link, logIn, PASSWORD, row, shell, status, test } from "./fixtures.js";

const KEY = "订单/17 100%25?a=b#c+d";
const job = (name) => `/apps/demo/jobs/${name}`;
const task = (name, key) => `${job(name)}/tasks/${encodeURIComponent(key)}`;

async function find(page, key) {
  await field(page, "Task's key").fill(key);
  await button(page, "Find").click();
}

test("a viewer pages through pending tasks, soonest first, and finds one by any key", async ({ page, stack }) => {
  await stack.api("PUT", job("closing"), { handler: "greet" });
  const later = Array.from({ length: 50 }, (_, n) => ({ key: `order-${n}`, after: `${n + 2}h` }));
  await stack.api("POST", `${job("closing")}/tasks`, { tasks: [...later, { key: KEY, after: "1h", params: "十七" }] });
  await stack.api("PUT", "/users/tao", { password: PASSWORD, roles: { demo: "viewer" } });
  await page.goto(`${stack.site}/#/jobs/demo/closing`);
  await logIn(page, "tao");
  await link(page.locator(".facts"), "51").click();

  const [pending, found] = [card(page, "Pending tasks"), card(page, "Find a task")];
  await expect(pending.locator("td.lead")).toHaveText([KEY, ...later.slice(0, 49).map(({ key }) => key)]);
  await link(pending, KEY).click();
  await expect(found.locator(".facts")).toContainText(/Pending.*十七/);
  await expect(found.locator(".story")).toContainText(KEY);
  await expect(page.getByRole("button", { name: /Move|task/ })).toHaveCount(0);
  await button(page, "Next").click();
  await expect(pending.locator("td.lead")).toHaveText(["order-49"]);
  await find(page, "order-50");
  await expect(found).toContainText("No task has this key");
});

test("a change that comes too late says so, and a failed task leads to its rerun", async ({ page, visit, stack }) => {
  const { api } = stack;
  await api("PUT", job("late"), shell("exit 1"));
  const dialog = page.getByRole("dialog");
  const fire = async (key) => {
    await api("PUT", task("late", key), { after: "0s" });
    await expect.poll(async () => (await api("GET", task("late", key))).run_status).toBe("failed");
  };
  const tasks = [KEY, "second", "third"].map((key) => ({ key, after: "1h" }));
  await api("POST", `${job("late")}/tasks`, { tasks });
  await visit("/jobs/demo/late?tab=tasks");
  await button(page, "Delete").click();
  await expect(dialog).toContainText("while it has 3 pending tasks");
  await button(dialog, "Cancel").click();

  for (const [key, action, meanwhile, complaint] of [
    [KEY, "Cancel the task", fire, "Too late"],
    ["second", "Move", fire, "Too late"],
    ["third", "Move", (key) => api("DELETE", task("late", key)), "Someone has cancelled this task"],
  ]) {
    await button(row(page, key), action).click();
    await meanwhile(key);
    await button(dialog, action).click();
    await expect(dialog.getByRole("alert")).toContainText(complaint);
    await page.keyboard.press("Escape");
  }
  expect((await api("GET", task("late", "third"))).status).toBe("cancelled");

  await find(page, KEY);
  await link(card(page, "Find a task"), "Failed").click();
  await expect(status(page)).toHaveText("Failed");
  await expect(page.locator(".facts")).toContainText(`CauseTaskTask's key${KEY}Set byroot`);
  await link(page.locator(".facts"), KEY).click();
  await expect(card(page, "Find a task").locator(".facts")).toContainText("Fired");

  await api("PUT", job("late"), { handler: "greet" });
  await link(page, "Failed tasks").click();
  await expect(page.locator(".task-key")).toHaveText(["second", KEY]);
  await page.getByLabel("Select all on this page").check();
  await button(page, "Rerun").click();
  await button(dialog, "Rerun").click();
  await expect.poll(async () => (await api("GET", "/runs?job=demo/late&unresolved=true")).items).toEqual([]);
});
