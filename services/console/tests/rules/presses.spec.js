import { once } from "node:events";
import { createServer } from "node:http";
import { watchChanges } from "../changes.js";
import { button, card, expect, field, forEach, row, test } from "../fixtures.js";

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
      const { holding, slots } = (await api("GET", "/executors?app=billing")).items[0];
      await expect(row(card(page, "billing"), "Draining")).toContainText(
        `Stays drained after a restart${holding} / ${slots}`,
      );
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
    after: (page) => expect(row(card(page, "Channels"), "twice")).toContainText("Test passed"),
  },
};

test("each button acts once, however it is pressed twice", async ({ page, visit, stack }) => {
  await forEach(BUTTONS, page, async ({ prepare, find, done, after }) => {
    await visit(await prepare(stack.api));
    const changes = await watchChanges(page);
    await find(page).scrollIntoViewIfNeeded();
    const { x, y, width, height } = await find(page).boundingBox();
    const release = await changes.hold(() => find(page).click());
    await page.keyboard.press("Enter");
    await release();
    await expect(page.getByText(done)).toBeVisible();
    await expect(page.locator("button[aria-busy=true]")).toHaveCount(0);
    // The second half of a slow double click, when the button may already say the opposite.
    await page.evaluate(
      ([x, y]) =>
        document
          .elementFromPoint(x, y)
          .closest("button")
          .dispatchEvent(new MouseEvent("click", { detail: 2, bubbles: true })),
      [x + width / 2, y + height / 2],
    );
    await expect(page.locator("button[aria-busy=true], dialog")).toHaveCount(0);
    expect(await changes.count()).toBe(1);
    await after?.(page, stack.api);
  });
});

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
  await page.getByLabel(/^Search name/).press("Control+v");
  await expect(page.getByLabel(/^Search name/)).toHaveValue(token);
});

test("a refusal that comes after its dialog is gone is still shown", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/left", GREET);
  await visit("/jobs/demo/left");
  await button(page, "Run now").click();
  const release = await (await watchChanges(page)).hold(() => button(page.getByRole("dialog"), "Run now").click());
  await visit("/cluster");
  await stack.api("DELETE", "/apps/demo/jobs/left");
  await release();
  await expect(page.getByRole("status")).toContainText("There is no such job");
});
