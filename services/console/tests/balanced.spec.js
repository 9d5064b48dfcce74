import { button, card, expect, field, logIn, PASSWORD, shell, status, test } from "./fixtures.js";
import { startNginx } from "./nginx.js";
import { startProxy } from "./proxy.js";

test("behind nginx, two admins serve one login, and the loss of one costs no work", async ({ page, stack }) => {
  const second = await stack.startAdmin();
  const nginx = await startNginx(stack.dir, [stack.url, second.url]);
  const proxy = process.env.CONSOLE && (await startProxy(nginx.url));
  const site = proxy ? proxy.url : nginx.url;
  try {
    const headers = { Authorization: `Bearer ${stack.token}` };
    const answerer = async () => (await (await fetch(`${nginx.url}/api/v1/cluster`, { headers })).json()).admin;
    expect(await answerer()).not.toBe(await answerer());
    await stack.api("PUT", "/users/nora", { password: PASSWORD, roles: { "*": "editor" } });
    await stack.api("PUT", "/apps/demo/jobs/balanced", shell('echo "said $1"'));
    await page.goto(`${site}/#/cluster`);
    await logIn(page, "nora");
    await expect(card(page, "Admins").getByText("Online")).toHaveCount(2);

    // Whichever admin takes a save, the next edit starts from it and meets no conflict.
    for (const params of ["one", "two"]) {
      await page.goto(`${site}/#/jobs/demo/balanced/edit`);
      await field(page, "Params").fill(params);
      await button(page, "Save").click();
      await expect(page).toHaveURL(/balanced$/);
    }
    await page.goto(`${site}/#/jobs/demo/balanced/edit`);
    await expect(field(page, "Params")).toHaveValue("two");
    await field(page, "Params").fill("three");
    await second.stop();
    await button(page, "Save").click();
    await button(page, "Run now").click();
    await button(page.getByRole("dialog"), "Run now").click();
    await expect(status(page)).toHaveText("Succeeded");
    await expect(page.getByRole("log")).toContainText("said three");
    await expect(page.getByRole("alert")).toHaveCount(0);
  } finally {
    await page.close();
    if (proxy) proxy.stop();
    await Promise.all([nginx.stop(), second.stop()]);
  }
});
