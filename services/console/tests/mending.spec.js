import { readFile, writeFile } from "node:fs/promises";
import { button, expect, field, link, runToEnd, shell, status, test } from "./fixtures.js";

const YEARLY = { schedule: { cron: "@yearly" } };
const tick = (year) => `${year}-01-01T00:00:00Z`;

/** Saves a job that fails where `failsIf` holds, until it is mended. From then on it writes down `what` it is given. */
async function brokenJob({ api, dir }, name, what, settings, failsIf = "true") {
  const file = `${dir}/${name}.done`;
  const source = `if [ -e ${file} ]; then echo "${what}" >> ${file}; else ! ${failsIf}; fi`;
  const save = (changes) => api("PUT", `/apps/demo/jobs/${name}`, { ...shell(source), ...settings, ...changes });
  await save();
  return {
    save,
    mend: () => writeFile(file, ""),
    did: async () => (await readFile(file, "utf8")).split("\n").slice(0, -1),
  };
}

test("a rerun has its run's params, parent's result and failed shard, and is forced only once done", async ({
  page,
  visit,
  stack,
}) => {
  const what = "$1 $JETJOB_PARENT_RESULT $JETJOB_SHARD_INDEX/$JETJOB_SHARD_TOTAL";
  const job = await brokenJob(stack, "heir", what, { shards: 3, params: "then" }, '[ "$JETJOB_SHARD_INDEX" = 1 ]');
  await stack.api("PUT", "/apps/demo/jobs/elder", { ...shell("echo batch-7"), children: ["heir"] });
  await runToEnd(stack, "demo/elder");
  await visit("/runs?job=demo/heir&unresolved=true");
  await page.locator(".whole-row").click();
  await job.save({ params: "now" });
  await job.mend();
  const first = page.url().split("/").at(-1);

  const dialog = page.getByRole("dialog");
  await button(page, "Rerun").click();
  await expect(field(dialog, "Params")).toHaveValue("then");
  await expect(field(dialog, "Parent's result")).toHaveValue("batch-7");
  await expect(dialog).toContainText("Of its 3 shards, only these numbers will run: 1.");
  await expect(dialog.getByLabel("This work is done")).toHaveCount(0);
  const [request] = await Promise.all([page.waitForRequest(/rerun$/), button(dialog, "Rerun").click()]);
  expect(request.postDataJSON()).toEqual({});
  await expect(status(page)).toHaveText("Succeeded");
  expect(await job.did()).toEqual(["then batch-7 1/3"]);
  await expect(page.locator(".facts")).toContainText("Shards done before0, 2");
  await expect(page.getByText("3 of 3 shards succeeded")).toBeVisible();

  await link(page.locator(".facts"), first.slice(0, 8)).click();
  await expect(page.locator(".page-head .badge")).toHaveText("Mended");
  await button(page, "Rerun").click();
  await expect(button(dialog, "Rerun")).toBeDisabled();
  await dialog.getByLabel("This work is done").check();
  await field(dialog, "Parent's result").fill("batch-8");
  await button(dialog, "Rerun").click();
  await expect
    .poll(async () => (await job.did()).slice(1).sort())
    .toEqual([0, 1, 2].map((shard) => `then batch-8 ${shard}/3`));
});

test("all failures that match are rerun oldest first, and each refusal is shown", async ({ page, visit, stack }) => {
  const job = await brokenJob(stack, "night", "$JETJOB_SCHEDULED_DATE", {
    ...YEARLY,
    overlap: "parallel",
    max_waiting: 100,
  });
  // More than a page and more than a request, and made in another order than they were due.
  const years = Array.from({ length: 53 }, (_, place) => 2025 - place);
  for (const year of years)
    await stack.api("POST", "/apps/demo/jobs/night/runs", { scheduled_at: tick(year), force: true });
  const open = async () => (await stack.api("GET", "/runs?job=demo/night&unresolved=true")).items;
  await expect.poll(open).toHaveLength(53);
  await job.save({ overlap: "serial" });
  await job.mend();

  await visit("/runs?job=demo/night");
  await field(page, "Unresolved failures only").click();
  await expect(page).toHaveURL(/unresolved=true/);
  await field(page, "Select all on this page").check();
  await button(page, "Select all that match").click();
  const bar = page.getByRole("group", { name: "Selected failures" });
  await expect(bar).toContainText("53 selected3 not on this page");
  const { id } = (await open()).find(({ scheduled_at }) => scheduled_at === tick(2000));
  await stack.api("POST", `/runs/${id}/rerun`);
  await expect.poll(open).toHaveLength(52);
  await button(bar, "Rerun").click();
  const dialog = page.getByRole("dialog");
  await button(dialog, "Rerun").click();
  await expect(dialog).toContainText("1 refused52 failures are being rerun.");
  await expect(link(dialog, id.slice(0, 8))).toBeVisible();
  await button(dialog, "Close").click();
  await expect(bar).toContainText("1 selected");
  const order = [2000, ...years.filter((year) => year !== 2000).reverse()];
  await expect.poll(job.did).toEqual(order.map((year) => `${year}-01-01`));
});

test("a backfill counts first, follows its form, and runs what it counted", async ({ page, visit, stack }) => {
  const job = await brokenJob(stack, "yearly", "$JETJOB_SCHEDULED_DATE", YEARLY);
  await runToEnd(stack, "demo/yearly", { scheduled_at: tick(2022) });
  await job.mend();
  await runToEnd(stack, "demo/yearly", { scheduled_at: tick(2023) });
  await visit("/jobs/demo/yearly");
  await button(page, "Backfill").click();
  const dialog = page.getByRole("dialog");
  await field(dialog, "From").fill("2020-06-01 00:00");
  await field(dialog, "To").fill("2024-06-01 00:00");
  await expect(dialog).toContainText(/range: 4. Would run: 0.*Before the job existed4/);
  await expect(button(dialog, "Backfill")).toBeDisabled();
  await dialog.getByLabel("from before the job existed").check();
  await expect(dialog).toContainText("Would run: 2.Have succeeded1Have failed1Under way0");
  await dialog.getByLabel("the ticks that failed").check();
  await expect(dialog).toContainText("Would run: 3.");
  expect(await job.did()).toEqual(["2023-01-01"]);
  await button(dialog, "Backfill").click();
  await expect.poll(job.did).toEqual([2023, 2021, 2022, 2024].map((year) => `${year}-01-01`));
});

test("a record of several skipped ticks leads to a backfill", async ({ page, visit, stack: { api, dir } }) => {
  const [path, file] = ["/apps/demo/jobs/crowded", `${dir}/crowded.done`];
  const source = `until [ -e ${file} ]; do sleep 0.1; done; echo "$JETJOB_SCHEDULED_AT" >> ${file}`;
  await api("PUT", path, {
    ...shell(source),
    schedule: { every: "100ms" },
    overlap: "discard_later",
    make_up_within: "0s",
  });
  const several = async () => (await api("GET", "/runs?job=demo/crowded")).items.find((run) => run.skipped?.count > 1);
  await expect.poll(several, { intervals: [100] }).toBeTruthy();
  await api("POST", `${path}/pause`);
  const { id, skipped } = await several();
  await writeFile(file, "");
  await visit(`/runs/${id}`);
  await button(page, "Backfill these ticks").click();
  await expect(page.getByRole("dialog")).toContainText(`Would run: ${skipped.count}.`);
  await button(page.getByRole("dialog"), "Rerun").click();
  const ticks = Array.from({ length: skipped.count }, (_, place) => Date.parse(skipped.from) + place * 100);
  await expect
    .poll(async () => (await readFile(file, "utf8")).trim().split("\n").slice(1).map(Date.parse))
    .toEqual(ticks);
  await api("DELETE", path);
});
