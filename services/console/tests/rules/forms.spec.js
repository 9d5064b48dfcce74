import { expectAccessible } from "../accessibility.js";
import { watchChanges } from "../changes.js";
import { button, expect, FIREFOX, field, forEach, logIn, PASSWORD, test, typeOver } from "../fixtures.js";
import { FORMS } from "./forms.js";

async function checkForm({ page, visit, stack }, form, name) {
  await visit(await form.prepare(stack, name));
  await form.choose?.(page);
  const changes = await watchChanges(page);
  const within = page.locator(form.open ? "dialog" : "form");
  const submit = button(within, form.submit);

  await test.step("a second Enter after the one that opens it sends nothing", async () => {
    if (!form.open) return;
    await expect(form.open(page, name)).toBeEnabled();
    await form.open(page, name).press("Enter");
    await page.keyboard.press("Enter");
    await expect(submit).toBeEnabled({ enabled: !form.startsOff });
  });
  if (form.says) await expect(within).toContainText(form.says);
  await form.fill?.(within, name);

  for (const [label, text, complaint] of form.wrong ?? []) {
    const control = field(within, label);
    const right = await control.inputValue();
    await control.fill(text);
    await submit.click();
    await expect(control).toHaveAccessibleDescription(new RegExp(complaint));
    await expect(control).toBeFocused();
    await expect(control).toHaveValue(text);
    await control.fill(right);
  }
  await expect(submit).toBeEnabled();
  if (form.open) await expectAccessible(page, name);
  expect(await changes.count()).toBe(0);

  await test.step("a slow try that gets no answer is sent once, and cannot be hidden", async () => {
    const release = await changes.hold(() => submit.dblclick());
    for (const key of ["Enter", "Escape", "Escape"]) await page.keyboard.press(key);
    await release(form.isRepeatable ? "answer" : "request");
    await expect(within.getByRole("alert")).toContainText("may or may not have been done");
    await expect(within.getByRole("alert")).toBeInViewport();
    expect(await changes.count()).toBe(1);
  });

  await submit.click();
  await expect(page.getByText(form.done).last()).toBeVisible();
  await expect.poll(() => form.stored(stack.api, name)).toMatchObject(form.expected);
  if (form.leavesRows !== undefined) await expect(page.getByRole("row", { name })).toHaveCount(form.leavesRows);
  await expect(page.locator(":focus")).toHaveCount(1);
}

test("each form says what is wrong, is sent once, and shows each outcome", async ({ page, visit, stack }) => {
  test.slow();
  await forEach(FORMS, page, (form, place) => checkForm({ page, visit, stack }, form, `form-${place + 10}`));
});

test("the editor does so in Firefox too", FIREFOX, async ({ page, visit, stack, browserName }) => {
  test.skip(browserName !== "firefox");
  await checkForm({ page, visit, stack }, FORMS["a new job"], "in-firefox");
});

test("a refusal is shown at its field, and in Chinese has no raw field name", async ({ page, stack }) => {
  await stack.api("PUT", "/users/mei", { password: PASSWORD, roles: { demo: "viewer" } });
  await page.goto(stack.site);
  await expect(field(page, "User name")).toBeVisible();
  await expectAccessible(page, "the login");
  await logIn(page, "mei");
  await button(page, "中文").click();
  await button(page, "修改密码").click();
  await field(page, "当前密码").fill("not her password");
  await field(page, "新密码").fill("a longer password");
  await field(page, "确认新密码").fill("another password");
  await button(page, "保存").click();
  await expect(field(page, "确认新密码")).toHaveAccessibleDescription("两次输入的密码不一致。");
  await field(page, "确认新密码").fill("a longer password");
  await button(page, "保存").click();
  await expect(field(page, "当前密码")).toBeFocused();
  await expect(field(page, "当前密码")).toHaveAccessibleDescription(/^\P{ASCII}*密码\P{ASCII}*$/u);
  await expect(page.getByRole("alert")).toHaveText("未保存，请检查所填内容。");
  await expectAccessible(page, "a refused dialog");
  await field(page, "当前密码").fill(PASSWORD);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a role is given only when chosen, and for a new app only when that is meant", async ({ page, visit, stack }) => {
  await visit("/access");
  await button(page, "New token").click();
  await field(page, "Name").fill("early");
  await field(page, "App").fill("coming");
  await page.getByLabel("coming does not exist yet").check();
  await button(page, "Create").click();
  await expect(field(page, "Role")).toHaveAccessibleDescription("Choose one.");
  await button(page, "Remove").click();
  await button(page, "Create").click();
  await expect(page.getByText("Add at least one role.")).toBeVisible();
  await button(page, "Add a role").click();
  await field(page, "App").fill("coming");
  await page.getByLabel("coming does not exist yet").check();
  await field(page, "Role").selectOption("Editor");

  const changes = await watchChanges(page);
  const release = await changes.hold(() => button(page, "Create").click());
  await release("answer");
  await button(page, "Create").click();
  await expect(field(page, "Name")).toHaveAccessibleDescription(/Your try that got no answer made this token/);
  expect((await stack.api("GET", "/tokens")).items.find((it) => it.name === "early").roles).toEqual({
    coming: "editor",
  });
});

test("the cron builder and YAML invent no value and drop none", async ({ page, visit, stack }) => {
  const job = { handler: "greet", timeout: "1m", schedule: { cron: "0 30 14 ? * MON" } };
  await stack.api("PUT", "/apps/demo/jobs/exact", job);
  await visit("/jobs/demo/exact/edit");
  await field(page, "Mon").uncheck();
  await expect(page.getByText("Choose at least one day.")).toBeVisible();
  await field(page, "Mon").check();
  await field(page, "Time of day").fill("14:");
  await expect(field(page, "Time of day")).toHaveAccessibleDescription("Write it as 09:30.");
  await button(page, "Save").click();
  await expect(field(page, "Cron expression")).toHaveAccessibleDescription("Fill this in.");
  await field(page, "Time of day").fill("14:30");
  await expect(field(page, "Cron expression")).toHaveValue(job.schedule.cron);

  await button(page, "YAML").click();
  await typeOver(page, "{app: demo, name: exact, handler: greet, timeout: .inf}");
  await expect(page.getByRole("alert")).toContainText("timeout cannot have this value.");
  await expect(button(page, "Save")).toBeDisabled();
  expect(await stack.api("GET", "/apps/demo/jobs/exact")).toMatchObject(job);
});

const TIME_FIELDS = {
  "Runs, from": ["/runs", "From"],
  "Runs, to": ["/runs", "To"],
  "Runs, ended from": ["/runs?time=end", "From"],
  Explain: ["/jobs/demo/never-made", "Time to explain", "Explain"],
};

test("no filter ignores a date with no time", async ({ page, visit }) => {
  await forEach(TIME_FIELDS, page, async ([path, label, submit]) => {
    await visit(path);
    await field(page, label).fill("2027-05-31");
    if (submit) await button(page, submit).click();
    await expect(field(page, label)).toHaveAccessibleDescription(/Add a time of day/);
    await field(page, label).pressSequentially(" 09:30");
    if (submit) await button(page, submit).click();
    await expect(page).toHaveURL(/2027-05-31T07%3A30/);
    await expect(field(page, label)).toHaveValue("2027-05-31 09:30");
    // A day from the calendar keeps the time.
    await field(page, label).locator("..").locator("[type=date]").fill("2027-06-01");
    await expect(field(page, label)).toHaveValue("2027-06-01 09:30");
  });
});
