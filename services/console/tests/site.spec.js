import { button, card, expect, field, link, runToEnd, shell, test } from "./fixtures.js";
import { startProxy } from "./proxy.js";

async function logInWithToken(page, token) {
  await button(page, "With a token").click();
  await field(page, "Token").fill(token);
  await button(page, "Log in").click();
}

test("it works under a path prefix, shows a lost connection, and heals", async ({ page, stack }) => {
  const proxy = await startProxy(stack.url, "/tools/jetjob");
  await page.goto(`${proxy.url}/#/jobs/new`);
  await logInWithToken(page, stack.token);
  await field(page, "App").fill("demo");
  await field(page, "Name").fill("prefixed");
  await button(page, "greet").click();
  await button(page, "Create").click();
  await expect(page).toHaveURL(`${proxy.url}/#/jobs/demo/prefixed`);
  await expect(page.getByText("No runs yet")).toBeVisible();

  proxy.isDown = true;
  await expect(page.getByText("The connection to jetjob is lost")).toBeVisible();
  await expect(page.getByText("At 03:00")).toBeVisible();
  await runToEnd(stack, "demo/prefixed");
  proxy.isDown = false;
  await expect(card(page, "Runs")).toContainText("greetings");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await page.close();
  proxy.stop();
});

test("a part that an outage kept from loading is there afterwards", async ({ context, stack }) => {
  const proxy = await startProxy(stack.url);
  // Not the usual page, on which a failed import is a fault.
  const page = await context.newPage();
  await page.goto(proxy.url);
  await logInWithToken(page, stack.token);
  await link(page, "Jobs").click();
  await expect(link(page, "New job").first()).toBeVisible();
  proxy.isDown = true;
  await Promise.all([page.waitForResponse(/assets\/.*\.js/), link(page, "New job").first().click()]);
  await expect(page.getByText("The connection to jetjob is lost")).toBeVisible();
  proxy.isDown = false;
  await expect(field(page, "Cron expression")).toBeVisible();
  await page.close();
  proxy.stop();
});

test("a reason is the API's message, and is read again in a newly chosen language", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/worded", shell("exit 1"));
  const id = await runToEnd(stack, "demo/worded");
  await page.route(`**/api/v1/runs/${id}?*`, async (route) => {
    const run = await (await route.fetch()).json();
    const message = `worded in ${route.request().headers()["accept-language"]}.`;
    await route.fulfill({ json: { ...run, ended_at: "2020-01-01T00:00:00Z", reason: { ...run.reason, message } } });
  });
  await visit(`/runs/${id}`);
  await expect(page.getByText("worded in en.", { exact: true })).toBeVisible();
  await button(page, "中文").click();
  // Sooner than the next poll of a run that ended long ago.
  await expect(page.getByText("worded in zh.", { exact: true })).toBeVisible({ timeout: 8000 });
});

test("the page forbids inline scripts and styles, and framing", async ({ page, stack }) => {
  const policy = (await page.goto(stack.site)).headers()["content-security-policy"];
  expect(policy).toMatch(/script-src 'self'(;|$)/);
  expect(policy).not.toContain("unsafe");
  expect(policy).toContain("frame-ancestors 'none'");
});
