import { writeFile } from "node:fs/promises";
import { expectAccessible } from "./accessibility.js";
import {
  button,
  card,
  expect,
  FIREFOX,
  field,
  link,
  logIn,
  PASSWORD,
  row,
  runToEnd,
  shell,
  status,
  test,
  typeOver,
} from "./fixtures.js";

const node = (page, name) => page.locator(`.flow button[value="${name}"]`);
const gives = (json) => shell(`echo '${json}' > "$JETJOB_OUTPUT"`);

async function confirm(page, text, note) {
  const dialog = page.getByRole("dialog");
  await field(dialog, "Note").fill(note);
  await button(dialog, text).click();
  await expect(dialog).toHaveCount(0);
}

test("a failed item is found, and its run is resumed, approved and redone in place", async ({ page, visit, stack }) => {
  const mended = `${stack.dir}/close.mended`;
  const statement = `echo "item $JETJOB_ITEM"; [ $JETJOB_ITEM != 151 ] || [ -e ${mended} ] || exit 1`;
  await stack.api("PUT", "/apps/demo/jobs/close", {
    steps: {
      extract: gives('{"id": 9007199254740993, "text": "<b>bold</b>"}'),
      regions: { after: ["extract"], ...gives(JSON.stringify(Array.from({ length: 52 }, (_, n) => 100 + n))) },
      aside: { after: ["extract"], handler: "greet" },
      each: { after: ["regions"], for_each: "regions", ...shell(`${statement}; echo '"done"' > "$JETJOB_OUTPUT"`) },
      "sign-off": { after: ["each", "aside"], approval: true },
    },
  });
  await visit(`/runs/${await runToEnd(stack, "demo/close")}`);
  await expect(node(page, "each")).toContainText("Failed · 51/52");
  await node(page, "extract").click();
  await expect(card(page, "Step extract").locator("pre")).toContainText('9007199254740993,\n  "text": "<b>bold</b>"');
  await page.keyboard.press("ArrowRight");
  await expect(page.locator(".flow :focus")).toHaveText(/^(regions|aside)/);
  await node(page, "aside").press("Enter");
  await expect(page.getByRole("log")).toContainText("greetings");
  await expect(page.getByRole("log")).not.toContainText("item 1");
  await expect(card(page, "Attempts")).toContainText("Succeeded");

  await node(page, "each").click();
  const items = card(page, "Items");
  await field(items, "Item's number").fill("7");
  await expect(items.locator("pre")).toHaveText(["107", '"done"']);
  await button(items, "All 52").click();
  await expect(items.locator("tbody tr")).toHaveCount(50);
  await button(items, "Next").click();
  await expect(row(items, "Item 50")).toContainText('"done"');
  await button(items, "Failed 1").click();
  await expect(items.locator("tbody tr")).toHaveCount(1);
  await expectAccessible(page, "a fan-out");
  await button(items, "Item 51").click();
  await expect(items.locator("pre")).toHaveText("151");
  await expect(page.getByRole("log").getByText(/^item \d+$/)).toHaveText(["item 151"]);

  await writeFile(mended, "");
  await button(page, "Resume the run").click();
  await confirm(page, "Resume the run", "<i>mended</i>");
  await expect(page.getByRole("log").getByText("item 151")).toHaveCount(2);
  await expect(node(page, "sign-off")).toContainText("Awaits approval");
  await button(page, "Approve").click();
  await confirm(page, "Approve", "checked");
  await expect(status(page)).toHaveText("Succeeded");
  await expect(card(page, "Done by hand").getByRole("listitem")).toContainText([
    "approved sign-offchecked",
    "resumed the run<i>mended</i>",
  ]);

  await button(page, "Time chart").click();
  await expectAccessible(page, "the time chart");
  await field(page, "Only the critical path").check();
  await expect(page.locator(".time-chart [title]")).toHaveText(["extract", "regions", "each", "sign-off"]);
  await field(page, "Step").selectOption("aside");
  await button(page, "Resume from here").click();
  await expect(page.getByRole("dialog")).toContainText("done again:aside, sign-off");
  await confirm(page, "Resume the run", "");
  await button(page, "Reject").click();
  await confirm(page, "Reject", "not now");
  await expect(status(page)).toHaveText("Failed");

  await link(page, "Open the job").click();
  await expect(node(page, "each")).toContainText("For each · Shell script");
  await expect(card(page, "Runs").locator("td.end")).toHaveText(/\d/);
});

test("a step is marked with an output, a rerun is a new run, and a viewer can do neither", async ({
  page,
  visit,
  stack,
}) => {
  await stack.api("PUT", "/users/onlooker", { password: PASSWORD, roles: { demo: "viewer" } });
  await stack.api("PUT", "/apps/demo/jobs/stuck", {
    steps: {
      fetch: shell("echo 'error: no bank'; exit 1"),
      gate: { after: ["fetch"], when: "always", approval: true },
      use: { after: ["fetch"], ...shell('cat "$JETJOB_INPUTS"') },
    },
  });
  const { id } = await stack.api("POST", "/apps/demo/jobs/stuck/runs");
  await visit(`/runs/${id}?step=fetch`);
  await expect(button(page, "Approve")).toBeVisible();
  await expect(page.locator(".line.marked")).toContainText("no bank");
  await button(page, "Log out").click();
  await logIn(page, "onlooker");
  await expect(button(page, "Log out")).toBeVisible();
  await visit(`/runs/${id}?step=fetch`);
  await expect(page.getByText("Step gate awaits approval")).toBeVisible();
  await expect(card(page, "Step fetch")).toContainText("Failed");
  await expect(page.getByRole("button", { name: /^(Approve|Reject|Resume|Mark)/ })).toHaveCount(0);

  await page.goto(`${stack.site}/#/login?token=${stack.token}`);
  await expect(link(page, "Users and tokens")).toBeVisible();
  await visit(`/runs/${id}?step=fetch`);
  await button(page, "Mark succeeded").click();
  const dialog = page.getByRole("dialog");
  await field(dialog, "Output").fill("{rows");
  await button(dialog, "Mark succeeded").click();
  await expect(field(dialog, "Output")).toHaveAccessibleDescription("This is not valid JSON.");
  await field(dialog, "Output").fill("[9007199254740993]");
  await confirm(page, "Mark succeeded", "fetched by hand");
  await node(page, "use").click();
  await expect(page.getByRole("log")).toContainText("[9007199254740993]");

  await stack.api("POST", `/runs/${id}/kill`);
  await button(page, "Rerun").click();
  await button(dialog, "Rerun").click();
  await expect(page).not.toHaveURL(new RegExp(id));
  await expect(node(page, "fetch")).toContainText("Failed");
});

test("a workflow is built in the form, and an error opens its step", FIREFOX, async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/ledger", { handler: "greet" });
  await visit("/jobs/new?app=demo");
  await field(page, "Name").fill("built");
  await field(page, "Handler").fill("greet");
  await button(page, "Steps").click();
  const step = page.locator("fieldset.step");
  await button(page, "Add a step after it").click();
  await field(step, "Step's name").fill("each");
  await field(step, "Handler").fill("greet");
  await field(step, "For each element of").selectOption("step-1");
  await field(step, "Timeout").fill("soon");
  await button(page, "Add a step after it").click();
  await button(page, "Add a step after it").click();
  await button(step, "An approval").click();
  await field(step, "step-1").check();
  await field(step, "Runs if").selectOption("always");
  await node(page, "step-3").click();
  await button(page, "Remove the step").click();
  await expect(field(step, "Step's name")).toHaveValue("step-1");
  await field(step, "Step's name").fill("each");
  await button(page, "Create").click();
  await expect(field(step, "Step's name")).toHaveAccessibleDescription("This name is taken.");
  await field(step, "Step's name").fill("list");
  await page.getByText("Needs", { exact: true }).click();
  await field(page, "Jobs whose latest tick must have succeeded first").fill("ledger");

  await button(page, "Create").click();
  await expect(field(step, "Step's name")).toHaveValue("each");
  await expect(field(step, "Timeout")).toBeFocused();
  await expect(node(page, "each")).toHaveClass("tone-error");
  await expectAccessible(page, "the steps' form");
  await field(step, "Timeout").fill("5m");
  await button(page, "Create").click();
  await expect(link(page.locator(".facts"), "demo/ledger")).toBeVisible();
  expect((await stack.api("GET", "/apps/demo/jobs/built")).steps).toEqual({
    list: { handler: "greet" },
    each: { after: ["list"], for_each: "list", handler: "greet", timeout: "5m" },
    "step-4": { after: ["each", "list"], when: "always", approval: true },
  });
});

test("the editor loses nothing of a workflow, and draws the YAML as it is typed", async ({ page, visit, stack }) => {
  const own = { app: "billing", params: "", retries: 0, route: "queue", exit_codes: "special", shards: 2 };
  const steps = { bare: {}, own: { after: ["bare"], description: "a\nb", optional: true, ...shell("true\n"), ...own } };
  const path = "/apps/demo/jobs/whole";
  const before = await stack.api("PUT", path, { handler: "greet", params: "p", retries: 2, route: "first", steps });
  await visit("/jobs/demo/whole/edit");
  await node(page, "own").click();
  await button(page.locator("fieldset.step"), "An approval").click();
  await button(page.locator("fieldset.step"), "A script").click();
  await button(page, "A handler").first().click();
  await button(page, "Steps").click();
  await field(page, "Owner").fill("ann");
  await button(page, "YAML").click();
  await button(page, "Save").click();
  await expect(page.getByText("Saved demo/whole.")).toBeVisible();
  const definition = ({ revision: _revision, state: _state, warnings: _warnings, ...rest }) => rest;
  expect(definition(await stack.api("GET", path))).toEqual({ ...definition(before), steps, owner: "ann" });

  await visit("/jobs/new");
  await button(page, "YAML").click();
  await typeOver(page, "steps: {a: {after: b}, b: {after: a}, <img src=x>: {after: c}, d: {handler: greet}}");
  await expect(page.locator(".flow button")).toHaveText([
    "aWaits on a cycle",
    "bWaits on a cycle",
    "<img src=x>No step c",
    "dgreet",
  ]);
});

test("in a run of 1,000 steps, any step can be brought into sight", async ({ page, visit, stack }) => {
  const steps = Array.from({ length: 1000 }, (_, n) => [`s${n}`, { approval: true, after: n ? [`s${n - 1}`] : [] }]);
  await stack.api("PUT", "/apps/demo/jobs/long-row", { steps: Object.fromEntries(steps) });
  const { id } = await stack.api("POST", "/apps/demo/jobs/long-row/runs");
  await visit(`/runs/${id}`);
  await expect(node(page, "s0")).toBeInViewport();
  await page.locator("select").selectOption("s900");
  await expect(node(page, "s900")).toBeInViewport();
  await expect(page.locator(".pairs")).toContainText("it comes after s899");
  await stack.api("POST", `/runs/${id}/kill`);
  await expect(node(page, "s900")).toContainText("Cancelled");
});
