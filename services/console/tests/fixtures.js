import { test as base, expect } from "@playwright/test";
import { launchOptions } from "./browsers.js";
import { startProxy } from "./proxy.js";
import { startStack } from "./stack.js";

export { expect };

export const PASSWORD = "correct horse battery";

/** Marks a test for the short run in Firefox. */
export const FIREFOX = { tag: "@firefox" };

// biome-ignore-start lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
export const test = base.extend({
  launchOptions: [({ browserName }, use) => use(launchOptions(browserName)), { scope: "worker" }],

  stack: [
    async ({}, use) => {
      const stack = await startStack();
      const proxy = process.env.CONSOLE && (await startProxy(stack.url));
      await use({ ...stack, site: proxy ? proxy.url : stack.url });
      if (proxy) proxy.stop();
      await stack.stop();
    },
    { scope: "worker", timeout: 600_000 },
  ],

  context: async ({ context, browserName }, use) => {
    // BiDi cannot insert text, so Playwright assigns `value` instead, which React takes for no change.
    if (browserName === "firefox")
      await context.addInitScript(() => {
        const insert = (text) => void document.execCommand("insertText", false, text);
        Object.defineProperty(window, "__pw_bidiInsertText", { get: () => insert, set() {} });
      });
    await use(context);
  },

  // Every test fails on an exception, a breach of the security policy, or a request to another site.
  page: async ({ page }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on(
      "request",
      (request) => /^(https?:\/\/127\.0\.0\.1:|data:|blob:)/.test(request.url()) || faults.push(request.url()),
    );
    page.on("console", (message) => {
      const isRefusal =
        message.text().startsWith("Failed to load resource") && message.location().url.includes("/api/v1/");
      if (message.type() === "error" && !isRefusal) faults.push(`${message.text()} ${message.location().url}`);
    });
    await use(page);
    expect(faults).toEqual([]);
  },

  /** Opens a page of the console as root. */
  visit: async ({ page, stack }, use) => {
    await page.request.post(`${stack.site}/api/v1/login`, {
      data: { token: stack.token },
      headers: { "X-Requested-With": "test" },
    });
    await use((path) => page.goto(`${stack.site}/#${path}`));
  },
});
// biome-ignore-end lint/correctness/noEmptyPattern: see above

export const shell = (source) => ({ script: { language: "shell", source } });
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true });
export const field = (within, name) => within.getByLabel(name, { exact: true });
export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const row = (within, name) => within.getByRole("row", { name });
export const status = (page) => page.locator(".page-head .status");

export async function logIn(page, user, password = PASSWORD) {
  await field(page, "User name").fill(user);
  await field(page, "Password").fill(password);
  await page.keyboard.press("Enter");
}

/** Coming back to the tab reads everything again, which saves waiting for the next poll. */
export const poll = (page) => page.evaluate(() => dispatchEvent(new Event("visibilitychange")));

/** Checks each entry of a table as a step. They share the page, since loading it costs more than most checks. */
export async function forEach(table, page, check) {
  for (const [place, [title, entry]] of Object.entries(table).entries()) {
    await test.step(title, async () => {
      await check(entry, place);
      await page.evaluate(() => location.assign("#/nowhere"));
      await expect(page.getByRole("heading", { name: "There is no such page" })).toBeVisible();
      // The next entry must not pass on this one's outcome.
      await page.locator(".toast button").evaluateAll((buttons) => buttons.map((it) => it.click()));
    });
  }
}

export async function typeOver(page, yaml) {
  await field(page, "YAML").press("Control+a");
  await page.keyboard.press("Backspace");
  await page.keyboard.insertText(yaml);
}

/** Runs a job by hand, and gives the run's ID once it has ended. */
export async function runToEnd({ api }, job, body) {
  const { id } = await api("POST", `/apps/${job.replace("/", "/jobs/")}/runs`, body);
  await expect.poll(async () => (await api("GET", `/runs/${id}`)).ended_at).toBeTruthy();
  return id;
}
