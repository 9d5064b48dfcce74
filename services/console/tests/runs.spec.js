import { readFile, writeFile } from "node:fs/promises";
import { button, card, expect, field, link, poll, row, runToEnd, shell, status, test } from "./fixtures.js";

test("create a job, watch it run, follow its log, kill it and rerun it", async ({ page, visit, stack }) => {
  const gate = `${stack.dir}/gate`;
  await visit("/jobs");
  await link(page, "New job").click();
  await field(page, "App").fill("billing");
  await field(page, "Name").fill("invoices");
  await button(page, "None").click();
  await button(page, "A script").click();
  await expect(page.getByText("Editing a script is running code on this app's executors")).toBeVisible();
  await field(page, "Script").fill(
    `echo "region $1"; [ "$1" = west ] && exit 0; echo "::progress 40 counting"
until [ -e ${gate} ]; do sleep 0.1; done; seq -f "invoice %g" 300; sleep 600`,
  );
  await field(page, "Params").fill("east");
  await button(page, "Create").click();

  await button(page, "Run now").click();
  await button(page.getByRole("dialog"), "Run now").click();
  await expect(status(page)).toHaveText("Running");
  const log = page.getByRole("log");
  await expect(log).toContainText("region east");
  await expect(card(page, "Attempts")).toContainText("40% counting");
  await writeFile(gate, "");
  await log.scrollIntoViewIfNeeded();
  await expect(log).toContainText("invoice 300");
  await log.hover();
  await page.mouse.wheel(0, -10_000);
  await expect(field(page, "Follow")).not.toBeChecked();
  await expect(log).toContainText("region east");

  await button(page, "Kill").click();
  await button(page.getByRole("dialog"), "Kill").click();
  await expect(status(page)).toHaveText("Cancelled");

  await button(page, "Rerun").click();
  await field(page, "Params").fill("west");
  await field(page, "Executor").selectOption("dev");
  await button(page.getByRole("dialog"), "Rerun").click();
  await expect(status(page)).toHaveText("Succeeded");
  await expect(log).toContainText("region west");
  const { items } = await stack.api("GET", "/runs?job=billing/invoices");
  expect(items.map((run) => [run.status, run.by_hand.executor])).toEqual([
    ["succeeded", "dev"],
    ["cancelled", undefined],
  ]);
});

test("a long log can be searched and downloaded, and little of it is in the page", async ({
  page,
  visit,
  stack,
  browserName,
}) => {
  await stack.api("PUT", "/apps/demo/jobs/chatty", shell('seq -f "row (%g)" 30000'));
  await visit(`/runs/${await runToEnd(stack, "demo/chatty")}`);
  await expect(card(page, "Log")).toContainText("30,000 lines");
  expect(await page.locator(".line").count()).toBeLessThan(100);

  await field(page, "Search the log").fill("ROW (23456");
  await expect(page.locator(".line mark")).toHaveText(["row (23456"]);
  await button(page, "23456").click();
  await expect(page.getByRole("log")).toContainText("row (23457)");

  // Playwright does not hear of a download that Firefox makes from a blob.
  if (browserName === "firefox") return;
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
  const lines = (await readFile(await download.path(), "utf8")).trimEnd().split("\n");
  expect(lines.map((line) => line.replace(/^\S+ /, ""))).toEqual(
    Array.from({ length: 30_000 }, (_, n) => `row (${n + 1})`),
  );
});

test("the timeline says why a tick was skipped, in both languages", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/slow", {
    ...shell("sleep 600"),
    schedule: { every: "1s" },
    overlap: "discard_later",
  });
  await visit("/jobs/demo/slow");
  const skipped = page
    .getByRole("toolbar")
    .getByRole("button", { name: /^Skipped/ })
    .first();
  await skipped.click();
  const id = new URLSearchParams(page.url().split("?")[1]).get("tick");
  // The page shortens times and IDs, so this takes the longest stretch without them.
  const summary = async (lang) =>
    (await stack.api("GET", `/runs/${id}/why?lang=${lang}`)).summary
      .split(/[\da-f-]{36}|\d[\dT:.Z-]+|`/)
      .sort((a, b) => b.length - a.length)[0];
  expect((await stack.api("GET", `/runs/${id}`)).reason.code).toBe("still_running");
  await expect(card(page, "Why")).toContainText(await summary("en"));

  const [blocker] = (await stack.api("GET", "/runs?job=demo/slow&status=running")).items;
  await expect(link(card(page, "Why"), blocker.id.slice(0, 8)).first()).toHaveAttribute("href", `#/runs/${blocker.id}`);

  await page.keyboard.press("ArrowLeft");
  await expect(page.getByRole("button", { name: /^Running/ })).toHaveAttribute("aria-pressed", "true");

  await button(page, "Pause").click();
  await page
    .getByRole("toolbar")
    .getByRole("button", { name: /^Paused/ })
    .click();
  await expect(card(page, "Why")).toContainText(/paused/i);
  await expect(button(page, "Backfill these ticks")).toBeVisible();

  await skipped.click();
  await button(page, "中文").click();
  await expect(card(page, "原因")).toContainText("当时尚未结束，且 overlap 为 discard_later");
  await expect(card(page, "原因")).toContainText(await summary("zh"));
});

test("the filters of runs are kept in the address", async ({ page, visit, stack }) => {
  await stack.api(
    "PUT",
    "/apps/demo/jobs/moody",
    shell(`[ -e ${stack.dir}/mood ] || { touch ${stack.dir}/mood; exit 3; }`),
  );
  await runToEnd(stack, "demo/moody");
  await runToEnd(stack, "demo/moody");
  await visit("/runs");
  await field(page, "Job or run ID").fill("moody");
  await expect(page.locator("tbody .status")).toHaveText(["Succeeded", "Failed"]);
  await field(page, "Status").selectOption("Failed");
  await page.reload();
  await expect(page.locator("tbody .status")).toHaveText(["Failed"]);
  await field(page, "To").fill("2020-01-01T00:00");
  await expect(page).toHaveURL(/to=2019-12-31T23%3A00/);
  await expect(page.getByText("No run matches")).toBeVisible();
});

test("runs are found by their words, their executor and who asked", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/sought", { handler: "greet" });
  const id = await runToEnd(stack, "demo/sought", { params: "merchant 4711", note: "对账" });
  await runToEnd(stack, "demo/sought", { params: "merchant 4712" });
  const rows = page.locator("tbody .whole-row");
  await visit("/runs?job=sought&executor=elsewhere&by=nobody");
  await button(page, "Executor elsewhere").click();
  await expect(page.getByText("No run matches")).toBeVisible();
  await button(page, "Asked by nobody").click();
  await expect(rows).toHaveCount(2);
  await field(page, "Search params and results").fill("对账 MERCHANT");
  await expect(page).toHaveURL(/q=/);
  await page.reload();
  await expect(rows).toHaveAttribute("href", `#/runs/${id}`);

  await rows.click();
  const { by } = (await stack.api("GET", `/runs/${id}`)).by_hand;
  await link(page.locator(".facts"), by).click();
  await expect(button(page, `Asked by ${by}`)).toBeVisible();
  await link(row(page, "merchant 4711"), "dev").click();
  await expect(button(page, "Executor dev")).toBeVisible();

  // An admin is loading for too short a time to be caught at it.
  const warnings = [{ code: "still_loading", message: "this admin is still loading older runs" }];
  await page.evaluate((warnings) => {
    const { fetch } = window;
    window.fetch = async (url, init) =>
      url.includes("/runs?")
        ? Response.json({ ...(await (await fetch(url, init)).json()), warnings })
        : fetch(url, init);
  }, warnings);
  await poll(page);
  await expect(page.getByText("This admin is still loading older runs.")).toBeVisible();
});

test("killing all that match spares the others, and those made after the count", async ({ page, visit, stack }) => {
  const start = async (params) => (await stack.api("POST", "/apps/demo/jobs/swarm/runs", { params })).id;
  const statuses = async () => (await stack.api("GET", "/runs?job=demo/swarm")).items.map((run) => run.status);
  await stack.api("PUT", "/apps/demo/jobs/swarm", shell("sleep 600"));
  for (const params of ["doomed", "doomed", "wanted"]) await start(params);
  await expect.poll(statuses).toEqual(["waiting", "waiting", "running"]);
  const [kill, dialog] = [button(page, "Kill all that match"), page.getByRole("dialog")];

  await visit("/runs?q=doomed&status=failed");
  await expect(page.getByText("No run matches")).toBeVisible();
  await expect(kill).toBeHidden();
  await visit("/runs?q=doomed&app=billing");
  await kill.click();
  await expect(dialog).toContainText("No waiting or running run");
  await expect(dialog.getByRole("button")).toHaveText(["Close"]);
  await button(dialog, "Close").click();

  await field(page, "App").selectOption("demo");
  await kill.click();
  await expect(dialog.getByRole("cell")).toHaveText(["demo/swarm", "1", "1"]);
  await start("doomed");
  await poll(page);
  await expect(page.locator("tbody .whole-row")).toHaveCount(3);
  await button(dialog, "Kill").click();
  await expect(page.getByText("Told to stop: 1 waiting and 1 running.")).toBeVisible();
  await expect.poll(statuses).toEqual(["waiting", "running", "cancelled", "cancelled"]);
  await visit("/audit?target=demo&q=run.kill");
  await expect(page.locator(".entry").first()).toContainText("killed runs of the appdemo");
  await stack.api("POST", "/runs/kill?job=demo/swarm", { all: true });
});

test("a run is found by its ID, or by a part of its job's name", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/needle-in-hay", { handler: "greet", description: "月度 对账" });
  const id = await runToEnd(stack, "demo/needle-in-hay");
  for (const text of ["needle", "月度 对账"]) {
    await visit("/runs");
    await field(page, "Job or run ID").fill(text);
    await button(page, "demo/needle-in-hay").click();
    await expect(page.locator("tbody .status")).toHaveText(["Succeeded"]);
  }
  await field(page, "Job or run ID").fill(id);
  await link(page, "Open the run").click();
  await expect(page).toHaveURL(new RegExp(id));
});

test("HTML in a job, its result and its log stays text", async ({ page, visit, stack }) => {
  const html = '<img src=x onerror="alert(1)"><b id=injected>bold</b>';
  await stack.api("PUT", "/apps/demo/jobs/markup", {
    ...shell('echo "$1"; exit 1'),
    description: html,
    owner: html,
    params: html,
  });
  const id = await runToEnd(stack, "demo/markup");
  const places = [
    ["/jobs?q=markup", "tbody"],
    ["/jobs/demo/markup", ".about"],
    ["/jobs/demo/markup?tab=versions", ".differences"],
    ["/runs?job=markup", "tbody"],
    ["/audit?target=demo/markup", ".list"],
    [`/runs/${id}`, "[role=log]"],
  ];
  for (const [path, place] of places) {
    await visit(path);
    await expect(page.locator(place).first()).toContainText(html);
    await expect(page.locator("main img, #injected")).toHaveCount(0);
  }
});
