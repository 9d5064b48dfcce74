import { button, expect, field, link, poll, row, test } from "./fixtures.js";

test("a declared job can only be paused, until it is withdrawn", async ({ page, visit, stack }) => {
  const path = "/apps/coded/jobs/statements";
  const beat = (fields) => stack.beat("coded", "4c1fa09b7e55d2c0813a", { handlers: ["statements"], ...fields });
  const deploy = (jobs, expected) =>
    expect(async () => {
      await beat({ jobs });
      expect(await stack.api("GET", path)).toMatchObject(expected);
    }).toPass({ intervals: [200], timeout: 30_000 });
  for (const retries of [1, 2])
    await deploy([{ name: "statements", handler: "statements", retries }], { managed_by: "code", retries });

  await visit("/jobs?app=coded");
  await expect(row(page, "statements").getByTitle("Source")).toHaveText("Code");
  await visit("/jobs/coded/statements/edit");
  await expect(page.getByText("declared in its executors' code")).toBeVisible();
  await expect(button(page, "Save")).toHaveCount(0);
  await visit("/jobs/coded/statements?tab=versions");
  await expect(page.locator(".version")).toHaveCount(2);
  await expect(page.getByText("declared in its executors' code")).toBeVisible();
  await expect(button(page, "Pause")).toBeVisible();
  const changes = page
    .locator("main .button")
    .and(page.getByText(/^(Edit|Rename|Restore)$/).or(button(page, "Delete")));
  await expect(changes).toHaveCount(0);

  await deploy([], { managed_by: "withdrawn_code" });
  await poll(page);
  await expect(page.getByText("No executor declares this job any more")).toBeVisible();
  await expect(changes).toHaveCount(5);
  await visit("/audit?app=coded");
  await expect(page.locator(".entry").first()).toContainText("stopped declaring");
  await visit("/?app=coded");
  await button(page, "中文").click();
  await expect(page.locator(".trouble", { hasText: "已没有执行器声明 coded/statements" })).toBeVisible();
  await stack.api("DELETE", path);
  await beat({ state: "stopped" });
});

test("the editor warns that apply undoes an edit, and keeps the source out of the job", async ({
  page,
  visit,
  stack,
}) => {
  const job = { app: "demo", name: "filed", handler: "greet" };
  await stack.api("POST", "/apply", { jobs: [job] });
  await visit("/jobs/demo/filed");
  await expect(page.locator(".facts")).toContainText("SourceJob files");
  await link(page, "Edit").click();
  await expect(page.getByText("the next apply undoes this")).toBeInViewport();
  await field(page, "Description").fill("edited");
  await button(page, "YAML").click();
  await expect(field(page, "YAML")).toContainText("description: edited");
  await expect(field(page, "YAML")).not.toContainText("managed_by");
  const sent = page.waitForRequest((request) => request.method() === "PUT");
  await button(page, "Save").click();
  expect((await sent).postDataJSON()).toEqual({ ...job, description: "edited" });
  await expect(page.locator(".facts")).toContainText("SourceConsole or API");
});
