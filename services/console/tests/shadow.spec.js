import { button, card, expect, link, shell, test } from "./fixtures.js";

test("a job in shadow says so, and leads to the comparison with XXL-JOB", async ({ page, stack, visit }) => {
  const schedule = { cron: "* * * * * ?" };
  await stack.api("PUT", "/apps/demo/jobs/shaded", { ...shell("true"), schedule, shadow: true });
  const at = "2026-03-02T02:00:00Z";
  const row = { xxl_job_id: 7, agreed: 0, missed: 0, doubled: 0, differing: 0, discrepancies: [] };
  const discrepancies = [
    { kind: "not_fired", at, log_ids: [] },
    { kind: "fired_twice", at: "2026-03-02T03:00:00Z", log_ids: [811, 812] },
  ];
  const jobs = [
    { ...row, job: "demo/shaded", agreed: 1438, missed: 1, doubled: 1, discrepancies },
    { ...row, job: "demo/monthly" },
  ];
  await stack.api("PUT", "/apps/demo/comparison", {
    app: "demo",
    from: at,
    to: "2026-03-03T02:00:00Z",
    jobs,
    left_out: 0,
  });
  try {
    await visit("/jobs/demo/shaded");
    await expect(page.locator(".note").first()).toContainText("This job is in shadow.");
    await link(page, "See the comparison").click();
    const rows = card(page, "demo").locator("tbody tr");
    await expect(rows.first()).toContainText(/shaded1,438110.*did not fire.*more than once \(log 811, 812\)/);
    await expect(rows.last()).toContainText("No tick was due");

    await button(card(page, "demo"), "Delete").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await expect(card(page, "demo")).toBeHidden();
  } finally {
    await stack.api("DELETE", "/apps/demo/jobs/shaded");
  }
});
