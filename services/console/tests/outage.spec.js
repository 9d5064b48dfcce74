import { button, card, expect, field, link, test } from "./fixtures.js";
import { startProxy } from "./proxy.js";
import { startStack } from "./stack.js";

test("with NATS stopped, the root token logs in, reads, and logs out", async ({ page }) => {
  const stack = await startStack();
  let admin;
  let proxy;
  try {
    await stack.api("PUT", "/apps/demo/jobs/stranded", { handler: "greet" });
    admin = await stack.startAdmin();
    proxy = await startProxy(admin.url);
    const headers = { Authorization: `Bearer ${stack.token}` };
    await expect.poll(async () => (await fetch(`${admin.url}/api/v1/jobs`, { headers })).text()).toContain("stranded");
    // A login that only NATS could confirm.
    await page.request.post(`${proxy.url}/api/v1/login`, {
      data: { token: (await stack.api("POST", "/tokens", { name: "any", roles: { demo: "viewer" } })).token },
      headers: { "X-Requested-With": "test" },
    });
    await stack.stopNats();

    await page.goto(proxy.url);
    await expect(page.getByText("jetjob cannot reach NATS.")).toBeVisible();
    await button(page, "With a token").click();
    await field(page, "Token").fill(stack.token);
    await button(page, "Log in").click();
    await expect(card(page, "Needs attention")).toContainText("NATS");
    await link(page, "Jobs").click();
    await expect(link(page, "demo/stranded")).toBeVisible();
    await link(page.getByRole("navigation"), "Cluster").click();
    await expect(page.getByText("Default time zone")).toBeVisible();
    await button(page, "Log out").click();
    await expect(page.getByRole("heading", { name: "Log in" })).toBeVisible();
  } finally {
    await page.close();
    proxy?.stop();
    await admin?.stop();
    await stack.stop();
  }
});
