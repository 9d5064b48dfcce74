import { once } from "node:events";
import { createServer } from "node:http";
import { button, card, expect, field, interceptChanges, row, test } from "../fixtures.js";

const GREET = { handler: "greet" };

/** Every button that makes a change with no dialog. `prepare` gives its page. */
const BUTTONS = {
  "Pause in the list": {
    prepare: async (api) => (await api("PUT", "/apps/demo/jobs/twice-a", GREET)) && "/jobs?q=twice-a",
    find: (page) => button(page, "Pause"),
    done: "Paused demo/twice-a.",
  },
  "Resume on a job's page": {
    prepare: async (api) =>
      (await api("PUT", "/apps/demo/jobs/twice-b", { ...GREET, paused: true })) && "/jobs/demo/twice-b",
    find: (page) => button(page, "Resume"),
    done: "Resumed demo/twice-b.",
  },
  Drain: {
    prepare: () => "/executors",
    find: (page) => button(card(page, "billing"), "Drain"),
    done: "dev is told to take nothing new.",
    after: async (page, api) => {
      await expect(row(card(page, "billing"), "Draining")).not.toContainText(/\d+ \/ \d+/);
      await api("POST", "/apps/billing/executors/dev/undrain");
    },
  },
  "Resume app": {
    prepare: async (api) => {
      await api("PUT", "/apps/twice/jobs/a", GREET);
      await api("POST", "/apps/twice/pause");
      return "/executors?app=twice";
    },
    find: (page) => button(page, "Resume app"),
    done: "Resumed twice.",
  },
  "Send a test": {
    prepare: async (api) => {
      const receiver = createServer((_, response) => response.end());
      await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
      await api("PUT", "/channels/twice", { kind: "webhook", url: `http://127.0.0.1:${receiver.address().port}` });
      return "/alerts";
    },
    find: (page) => button(row(page, "twice"), "Send a test"),
    done: "twice accepted the test message.",
  },
};

for (const [title, { prepare, find, done, after }] of Object.entries(BUTTONS)) {
  test(`${title} acts once, however it is pressed twice`, async ({ page, visit, stack }) => {
    await visit(await prepare(stack.api));
    const changes = await interceptChanges(page);
    const held = changes.hold();
    await find(page).click();
    const route = await held;
    await page.keyboard.press("Enter");
    await route.continue();
    await expect(page.getByText(done)).toBeVisible();
    await expect(page.locator("button[aria-busy=true]")).toHaveCount(0);
    // The second half of a slow double click, when the button may already say the opposite.
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await expect(page.locator("button[aria-busy=true], dialog")).toHaveCount(0);
    expect(changes.count).toBe(1);
    await after?.(page, stack.api);
  });
}

test("a new token stays until it is copied or closed on purpose", async ({ page, visit }) => {
  await visit("/access");
  await button(page, "New token").click();
  await field(page, "App").fill("*");
  await field(page, "Role").selectOption("Viewer");
  await field(page, "Name").fill("copied");
  await page.keyboard.press("Enter");
  const token = await field(page, "Token").inputValue();
  for (const key of ["Enter", "Escape", "Escape", "Tab", "Enter"]) await page.keyboard.press(key);
  await button(page, "Copy").click();
  await expect(page.getByText("Copied.")).toBeVisible();
  await page.keyboard.press("Escape");
  await visit("/jobs");
  await page.getByRole("searchbox").press("Control+v");
  await expect(page.getByRole("searchbox")).toHaveValue(token);
});

test("a refusal that comes after its dialog is gone is still shown", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/left", GREET);
  await visit("/jobs/demo/left");
  await button(page, "Run now").click();
  const held = (await interceptChanges(page)).hold();
  await button(page.getByRole("dialog"), "Run now").click();
  const route = await held;
  await visit("/cluster");
  await stack.api("DELETE", "/apps/demo/jobs/left");
  await route.continue();
  await expect(page.getByRole("status")).toContainText("There is no such job");
});
