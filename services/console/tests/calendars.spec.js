import { expectAccessible } from "./accessibility.js";
import { watchChanges } from "./changes.js";
import { button, card, expect, field, link, logIn, PASSWORD, poll, row, test } from "./fixtures.js";

const YEAR = { from: "2097-01-01", through: "2097-12-31" };
const day = (page, date) =>
  page.getByLabel(new Date(date).toLocaleDateString("en", { dateStyle: "full", timeZone: "UTC" }));
const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString();

test("a calendar is made, and its days are changed beside someone else's", async ({ page, visit, stack: { api } }) => {
  await visit("/calendars");
  await button(page, "New calendar").click();
  await field(page, "Name").fill("office");
  await field(page, "First day").fill("2097-01-02");
  await field(page, "Last day covered").fill("2097-02-30");
  await button(page, "Save").click();
  await expect(field(page, "Last day covered")).toHaveAccessibleDescription(/must be a date/);
  await expectAccessible(page, "a new calendar");
  await field(page, "Last day covered").fill("2098-01-31");
  await button(page, "Save").click();
  const january = page.getByRole("group", { name: "January" });
  await expect(january).toContainText("22 business days");
  await expect(day(page, "2097-01-01")).toHaveAccessibleName(/ · Not covered$/);

  await day(page, "2097-01-04").click();
  for (const key of ["ArrowRight", "ArrowDown", "Space"]) await page.keyboard.press(key);
  await expect(day(page, "2097-01-12")).toHaveAccessibleName(/ · Worked weekend day$/);
  await button(page, "Next year").click();
  await day(page, "2098-01-02").click();
  await expect(page.getByText("3 days changed")).toBeVisible();

  const release = await (await watchChanges(page)).hold(() => button(page, "Save").click());
  const names = { "2098-01-01": "<b>元旦</b>" };
  await api("PUT", "/calendars/office", { ...(await api("GET", "/calendars/office")), off: ["2098-01-01"], names });
  await release();
  await button(page, "Keep my changes on top of theirs").click();
  await button(page, "Save").click();
  await expect(button(page, "Save")).toBeHidden();
  await expect(january).toContainText("1 <b>元旦</b>");

  // Neither the dialog nor a click after a save is taken for someone else's change.
  await day(page, "2098-01-02").click();
  await button(page, "Edit").click();
  await field(page, "Sun").check();
  await button(page.getByRole("dialog"), "Save").click();
  await expect(day(page, "2098-01-05")).toHaveAccessibleName(/ · Business day$/);
  await button(page, "Save").click();
  await expect(button(page, "Save")).toBeHidden();
  expect(await api("GET", "/calendars/office")).toMatchObject({
    weekdays: ["mon", "tue", "wed", "thu", "fri", "sun"],
    off: ["2097-01-04", "2098-01-01"],
    on: ["2097-01-12"],
    names,
  });
});

test("a job's calendar shows in its preview, and cannot be deleted", async ({ page, visit, stack: { api } }) => {
  await api("PUT", "/calendars/bank", { ...YEAR, off: ["2097-01-02"], names: { "2097-01-02": "Bank holiday" } });
  const schedule = { cron: "0 9 * * *", tz: "UTC", start: "2097-01-01T00:00:00Z" };
  await api("PUT", "/apps/demo/jobs/payday", { handler: "greet", schedule });
  await visit("/jobs/demo/payday/edit");
  await field(page, "Calendar").selectOption("bank");
  await expect(page.locator(".preview .skipped").first()).toContainText(/2097-01-02.*Bank holiday/);
  await field(page, "Only on the month's business day").fill("-1");
  await expect(page.locator(".preview")).toContainText("2097-02-28 09:00");
  await button(page, "Save").click();
  await expect(page.locator(".facts")).toContainText("bank · Only on the month's last business day");

  await link(page, "bank").click();
  await expect(link(page, "demo/payday")).toBeVisible();
  await button(page, "Delete").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await expect(page.getByRole("alert")).toContainText("bank is in use by demo/payday");
  await api("DELETE", "/apps/demo/jobs/payday");
  await button(page.getByRole("dialog"), "Delete").click();
  await expect(page).toHaveURL(/calendars$/);
  await expect(link(page, "bank")).toHaveCount(0);
});

test("a holiday is skipped as planned, and a tick past the calendar is not", async ({
  page,
  visit,
  stack: { api },
}) => {
  const save = (from, through) => api("PUT", "/calendars/idle", { from, through, weekdays: [] });
  const date = (days) => inHours(24 * days).slice(0, 10);
  const reasons = async () => (await api("GET", "/runs?job=demo/resting")).items.map(({ reason }) => reason?.code);
  await api("PUT", "/calendars/idle", { from: date(-2), through: date(9), weekdays: [], on: [date(9)] });
  await api("PUT", "/apps/demo/jobs/resting", {
    handler: "greet",
    schedule: { cron: "* * * * * ?", calendar: "idle" },
  });
  await expect.poll(reasons).toContain("holiday");
  await save(date(-9), date(-2));
  await expect.poll(reasons).toContain("calendar_ended");

  await visit("/jobs/demo/resting");
  await expect(page.locator(".cell.tone-planned").first()).toHaveAccessibleName(/^Skipped as planned.*is a day off/);
  await expect(page.locator(".cell.tone-skipped").first()).toHaveAccessibleName(/^Skipped · .*covers only/);
  await expect(row(card(page, "Runs"), "covers only").first()).toContainText("Unresolved");
  await link(page, "idle").click();
  await expect(page.locator(".note")).toContainText("later ticks get no run");
  await api("DELETE", "/apps/demo/jobs/resting");
});

test("an operator plans a blackout of their own app, and its jobs say so", async ({ page, stack }) => {
  const { api } = stack;
  await api("PUT", "/users/olga", { password: PASSWORD, roles: { billing: "operator", demo: "viewer" } });
  await api("PUT", "/apps/billing/jobs/frozen", { handler: "greet" });
  await api("PUT", "/blackouts/theirs", { from: inHours(48), to: inHours(49), reason: "other", apps: ["demo"] });
  await page.goto(`${stack.site}/#/blackouts`);
  await logIn(page, "olga");
  await expect(row(page, "theirs")).toContainText("Planned");
  await expect(row(page, "theirs").getByRole("button")).toHaveCount(0);

  await button(page, "New blackout").click();
  await field(page, "Name").fill("freeze");
  await field(page, "From").fill("2097-05-31 09:30");
  await field(page, "To").fill("2097-05-31 11:00");
  await field(page, "Reason").fill("<i>year end</i>");
  await button(page, "Save").click();
  await expect(field(page, "Apps")).toHaveAccessibleDescription("Name at least one app or job.");
  await expectAccessible(page, "a new blackout");
  await field(page, "Jobs").fill("billing/frozen");
  await field(page, "Ticks inside it").selectOption("skip");
  await button(page, "Save").click();
  await link(page, "billing/frozen").click();
  await expect(page.locator(".page > .note")).toContainText(/from 2097-05-31 09:30.*are skipped.*<i>year end<\/i>/);

  await link(page, "All blackouts").click();
  await button(page, "Edit").click();
  await field(page, "From").fill(inHours(-1));
  await api("PUT", "/blackouts/freeze", { ...(await api("GET", "/blackouts/freeze")), ticks: "hold" });
  await poll(page);
  await button(page, "Keep my changes on top of theirs").click();
  await button(page, "Save").click();
  await expect(row(page, "freeze")).toContainText(/In force.*Wait until it ends/);
  await link(page, "billing/frozen").click();
  await expect(page.locator(".page > .note")).toContainText("freeze is in force until 2097-05-31 11:00");
  await page.goBack();
  await button(page, "Delete").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await expect(row(page, "freeze")).toHaveCount(0);
  await api("DELETE", "/blackouts/theirs");
});
