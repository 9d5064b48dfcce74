import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { button, card, expect, field, link, logIn, PASSWORD, poll, row, shell, status, test } from "./fixtures.js";

test("the link that `jetjob dev` prints logs in, and leaves the address bar", async ({ page, stack }) => {
  await page.goto(stack.loginLink.replace(stack.url, stack.site));
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  expect(page.url()).toBe(`${stack.site}/#/`);
  await button(page, "Log out").click();
  await expect(page.getByRole("heading", { name: "Log in" })).toBeVisible();
});

test("a viewer sees their apps, and no control that they lack", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/billing/jobs/watched", { ...shell("sleep 600"), schedule: { cron: "@yearly" } });
  await stack.api("PUT", "/apps/demo/jobs/watched-elsewhere", shell("true"));
  const { id } = await stack.api("POST", "/apps/billing/jobs/watched/runs");
  await visit("/access");
  await button(page, "New user").click();
  await field(page, "User name").fill("vera");
  await field(page, "Password").fill(PASSWORD);
  await field(page, "App").fill("billing");
  await field(page, "Role").selectOption("Viewer");
  await button(page, "Save").click();
  await expect(card(page, "Users")).toContainText("billing · Viewer");
  await button(page, "Log out").click();
  await expect(page.getByRole("heading", { name: "Log in" })).toBeVisible();
  await logIn(page, "vera", "not her password");
  await expect(page.getByRole("alert")).toContainText("The login was refused");
  await logIn(page, "vera");
  await expect(page.getByText("Your role does not include this page")).toBeVisible();
  await expect(page.locator("aside nav a")).toHaveText([
    "Overview",
    "Jobs",
    "Runs",
    "Executors",
    "Alerts",
    "Calendars",
    "Blackouts",
    "Pools",
    "Cluster",
  ]);

  const controls = page.locator("main .button, main td input");
  await visit("/jobs?q=watched");
  await expect(page.locator("tbody .job-name")).toHaveText(["billing/watched"]);
  await expect(controls).toHaveCount(0);
  await link(page, "billing/watched").click();
  await expect(page.getByText("1 running")).toBeVisible();
  await expect(controls).toHaveText(["", "Explain"]);
  await visit(`/runs/${id}`);
  await expect(status(page)).toHaveText("Running");
  await expect(controls).toHaveText(["Open the job", "", ""]);
  await visit("/runs?job=watched");
  await expect(page.locator("tbody .status")).toHaveText(["Running"]);
  await expect(button(page, "Kill all that match")).toHaveCount(0);
  await visit("/executors");
  await expect(card(page, "billing")).toContainText("greet");
  await expect(controls).toHaveCount(0);
  await visit("/jobs/billing/watched/edit");
  await expect(page.getByText("Your role does not include this page")).toBeVisible();
  await visit("/jobs/demo/watched-elsewhere");
  await expect(page.getByRole("alert").first()).toContainText("Your role does not allow this");
});

test("a login that ends during an edit costs no work, and a password can be changed", async ({ page, stack }) => {
  await stack.api("PUT", "/users/ed", { password: "the first password", roles: { demo: "editor" } });
  await stack.api("PUT", "/apps/demo/jobs/draft", shell("true"));
  await page.goto(`${stack.site}/#/jobs/demo/draft/edit`);
  await logIn(page, "ed", "the first password");
  await field(page, "Description").fill("half written");
  await stack.api("PUT", "/users/ed", { password: PASSWORD });
  await poll(page);
  await logIn(page, "ed");
  await button(page, "Save").click();
  await expect(page.locator(".about")).toHaveText("half written");

  await button(page, "Change password").click();
  await field(page, "Current password").fill(PASSWORD);
  await field(page, "New password").fill("the third password");
  await field(page, "New password again").fill("the third password");
  await button(page, "Save").click();
  await expect(page.getByText("Your password is changed.")).toBeVisible();
});

test("a token is shown once, works, is revoked, and all that is in the audit trail", async ({ page, visit, stack }) => {
  await visit("/access");
  await button(page, "New token").click();
  await field(page, "Name").fill("deploy");
  await field(page, "App").fill("*");
  await field(page, "Role").selectOption("Viewer");
  await button(page, "Create").click();
  const headers = { Authorization: `Bearer ${await field(page, "Token").inputValue()}` };
  const answer = async () => (await fetch(`${stack.url}/api/v1/jobs`, { headers })).status;
  expect(await answer()).toBe(200);
  await button(page.getByRole("dialog"), "Close").click();
  await button(page, "Revoke").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await expect.poll(answer).toBe(401);
  await visit("/audit?target=deploy");
  await expect(page.locator(".entry")).toContainText(["revoked the token", "created the token"]);
});

test("a channel is added, tested and given to an app, whose executor is drained", async ({ page, visit, stack }) => {
  const received = [];
  const receiver = createServer(async (request, response) => response.end(`${received.push(await text(request))}`));
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  await stack.api("PUT", "/apps/billing/jobs/unheard", { handler: "greet" });
  await visit("/");
  const unheard = page.getByText(/reach nobody: .*billing/);
  await expect(unheard).toBeVisible();
  await link(page, "Set up a default channel").click();
  await button(page, "New channel").click();
  await field(page, "Name").fill("on-call");
  await field(page, "URL").fill(`http://127.0.0.1:${receiver.address().port}/hook`);
  await button(page, "Save").click();
  await button(page, "Send a test").click();
  await expect(page.getByText("on-call accepted the test message.")).toBeVisible();
  expect(JSON.parse(received[0]).notices[0].kind).toBe("test");
  await expect(card(page, "Channels")).toContainText("on-call Default");
  await stack.api("PUT", "/channels/on-call", { kind: "webhook", secret: "a key" });
  await poll(page);
  await button(row(page, "on-call"), "Edit").click();
  await field(page, "Remove the stored secret").check();
  await button(page, "Save").click();
  await expect.poll(async () => (await stack.api("GET", "/channels/on-call")).has_secret).toBe(false);
  await link(page, "Overview").click();
  await expect(card(page, "Needs attention")).toContainText("one copy");
  await expect(unheard).toBeHidden();

  await link(page, "Executors").click();
  const billing = card(page, "billing");
  await button(billing, "Alert settings").click();
  await field(page, "on-call").check();
  await button(page, "Save").click();
  await expect.poll(async () => (await stack.api("GET", "/apps/billing/settings")).alerts).toEqual(["on-call"]);
  await button(billing, "Drain").click();
  await expect(billing).toContainText("Draining");
  await button(billing, "Undrain").click();
  await expect(billing).toContainText("Online");
});
