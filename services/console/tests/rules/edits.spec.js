import { watchChanges } from "../changes.js";
import { button, expect, field, forEach, PASSWORD, poll, row, shell, test, typeOver } from "../fixtures.js";

const GREET = { handler: "greet" };
const KEPT = { tags: ["nightly", "华东"], make_up_within: "2d" };
const MAIL = { kind: "email", url: "smtp://127.0.0.1:9", from: "a@example.com", to: ["b@example.com"] };

/** Each record that can be edited: `mine` is typed here while `theirs` is saved elsewhere, and `both` is the result. */
const RECORDS = {
  job: {
    path: "/apps/demo/jobs/contested",
    first: { ...GREET, ...KEPT },
    page: "/jobs/demo/contested/edit",
    mine: ["Description", "mine"],
    theirs: { ...GREET, ...KEPT, retries: 7 },
    shown: "Retries0→7",
    both: { ...KEPT, description: "mine", retries: 7 },
  },
  user: {
    path: "/users/contested",
    first: { password: PASSWORD, roles: { demo: "admin" } },
    page: "/access",
    open: (page) => button(row(page, "contested"), "Edit"),
    mine: ["Password", "another long password"],
    theirs: { roles: { demo: "viewer" } },
    shown: "Roles · demoAdmin→Viewer",
    both: { roles: { demo: "viewer" } },
    isDeletable: true,
  },
  channel: {
    path: "/channels/contested",
    first: MAIL,
    page: "/alerts",
    open: (page) => button(row(page, "contested"), "Edit"),
    mine: ["Sender", "mine@example.com"],
    theirs: { ...MAIL, to: ["theirs@example.com"] },
    shown: "b@example.com→theirs@example.com",
    both: { from: "mine@example.com", to: ["theirs@example.com"] },
    isDeletable: true,
  },
  "app's settings": {
    path: "/apps/contested/settings",
    first: { min_executors: 1, alerts: ["heard"] },
    page: "/executors?app=contested",
    open: (page) => button(page, "Alert settings"),
    mine: ["Alert if fewer executors are online than", ""],
    theirs: { min_executors: 1, alerts: [] },
    shown: "Channelsheard→None",
    read: async (api) => ({ alerts: [], min_executors: 0, ...(await api("GET", "/apps/contested/settings")) }),
    both: { alerts: [], min_executors: 0 },
  },
  "app's quotas": {
    path: "/apps/contested/quotas",
    first: { log_bytes: 2 ** 21 },
    page: "/executors?app=contested",
    open: (page) => button(page, "Quotas"),
    mine: ["Jobs", "9"],
    theirs: {},
    shown: "Logs2 MiB",
    both: { jobs: 9, log_bytes: null },
  },
};

test("someone else's change to a record is shown, and kept", async ({ page, visit, stack: { api } }) => {
  await page.setViewportSize({ width: 390, height: 600 });
  await forEach(RECORDS, page, async (record) => {
    await api("PUT", "/channels/heard", MAIL);
    await api("PUT", "/apps/contested/jobs/any", GREET);
    await api("PUT", record.path, record.first);
    await visit(record.page);
    await record.open?.(page).click();
    await field(page, record.mine[0]).fill(record.mine[1]);
    await api("PUT", record.path, record.theirs);
    await poll(page);
    await expect(page.getByRole("alert")).toContainText(record.shown);
    await expect(button(page, "Save")).toBeDisabled();
    await expect(button(page, "Discard my changes")).toBeInViewport({ ratio: 1 });
    await button(page, "Keep my changes on top of theirs").click();
    await button(page, "Save").click();
    await expect(page.getByText(/^Saved /)).toBeVisible();
    expect(await (record.read?.(api) ?? api("GET", record.path))).toMatchObject(record.both);

    if (!record.isDeletable) return;
    await record.open(page).click();
    await api("DELETE", record.path);
    await poll(page);
    await expect(page.getByRole("alert")).toContainText("Someone has deleted this");
    await expect(button(page, "Save")).toBeDisabled();
  });
});

test("a new password does not bring back roles that were just taken away", async ({ page, visit, stack: { api } }) => {
  await api("PUT", "/users/lowered", { password: PASSWORD, roles: { demo: "admin" } });
  await visit("/access");
  await button(row(page, "lowered"), "Edit").click();
  await field(page, "Password").fill("another long password");
  const release = await (await watchChanges(page)).hold(() => button(page, "Save").click());
  await api("PUT", "/users/lowered", { roles: { demo: "viewer" } });
  await release();
  await expect(page.getByRole("alert")).toContainText("Roles · demoAdmin→Viewer");
  await button(page, "Keep my changes on top of theirs").click();
  await button(page, "Save").click();
  await expect(page.getByText("Saved lowered.")).toBeVisible();
  expect((await api("GET", "/users/lowered")).roles).toEqual({ demo: "viewer" });

  await button(page, "New user").click();
  await field(page, "User name").fill("Lowered");
  await button(page, "Save").click();
  await expect(field(page, "User name")).toHaveAccessibleDescription("This name is taken.");
});

test("in YAML, a merge loses no text, cannot be undone, and keeps a handler or a script", async ({
  page,
  visit,
  stack,
}) => {
  const path = "/apps/demo/jobs/merged";
  await stack.api("PUT", path, GREET);
  await visit("/jobs/demo/merged/edit");
  await button(page, "YAML").click();
  await typeOver(page, "app: demo\nname: merged\nhandler: other\nowner: 'Li");
  await stack.api("PUT", path, { ...shell("echo long\n".repeat(200)), retries: 7 });
  await poll(page);
  const keep = button(page, "Keep my changes on top of theirs");
  await expect(keep).toBeDisabled();
  await expect(keep).toBeInViewport({ ratio: 1 });
  await page.keyboard.type("'");
  await keep.click();
  await field(page, "YAML").press("Control+z");
  await button(page, "Save").click();
  await expect(page).toHaveURL(/merged$/);
  const job = await stack.api("GET", path);
  expect([job.handler, job.script, job.owner, job.retries]).toEqual(["other", undefined, "Li", 7]);
});

for (const [verb, left] of [
  ["Restore", [{ params: "old" }]],
  ["Delete", []],
]) {
  test(`${verb} stops at a change that it has not shown, and then goes on`, async ({ page, visit, stack: { api } }) => {
    const [name, save] = [`raced-${verb}`, (params) => api("PUT", `/apps/demo/jobs/${name}`, { ...GREET, params })];
    await save("old");
    await save("new");
    await visit(`/jobs/demo/${name}?tab=versions`);
    await expect(page.getByText("Current")).toBeVisible();
    await button(page, verb).click();
    const dialog = page.getByRole("dialog");
    const release = await (await watchChanges(page)).hold(() => button(dialog, verb).click());
    await save("newer");
    await release();
    await expect(dialog.getByRole("alert")).toHaveText(
      /^Someone has just changed this. Look at it again, then try again.\s*$/,
    );
    await expect(dialog).toContainText("The job has been changed since you opened this.");
    await button(dialog, verb).click();
    await expect(dialog).toBeHidden();
    expect((await api("GET", `/jobs?q=${name}`)).items).toMatchObject(left);
  });
}
