import { button, expect, field, PASSWORD, row, runToEnd, shell } from "../fixtures.js";

const GREET = { handler: "greet" };
const HOOK = { kind: "webhook", url: "http://127.0.0.1:9/unused" };
const job = (name) => `/apps/demo/jobs/${name}`;

const runsOf = async (api, name) => (await api("GET", `/runs?job=demo/${name}`)).items;

/** Makes a job that fails once, and gives that run's ID. With `andAgain`, a rerun of it fails too. */
async function failOnce(stack, name, { andAgain } = {}) {
  await stack.api("PUT", job(name), { ...shell("exit 1"), schedule: { cron: "@yearly" } });
  const id = await runToEnd(stack, `demo/${name}`, { scheduled_at: "2021-01-01T00:00:00Z", force: true });
  if (andAgain) {
    await stack.api("POST", `/runs/${id}/rerun`);
    await expect.poll(() => runsOf(stack.api, name)).toMatchObject([{ status: "failed" }, { id }]);
  }
  await stack.api("PUT", job(name), { ...GREET, schedule: { cron: "@yearly" } });
  return id;
}

async function withTask({ api }, name) {
  await api("PUT", job(name), GREET);
  await api("PUT", `${job(name)}/tasks/${name}`, { after: "1h", params: "kept" });
  return `/jobs/demo/${name}?tab=tasks`;
}

const taskOf = (api, name) => api("GET", `${job(name)}/tasks/${name}`);

async function grant(page) {
  await field(page, "App").fill("billing");
  await field(page, "Role").selectOption("Operator");
}

const WRONG_GRANTS = [
  ["App", "", "Fill this in."],
  ["App", "biling", "There is no app of this name."],
];

/**
 * Every form that changes something. Each gets a `name` of its own.
 *
 * - `prepare` makes what it needs and gives its page, `open` opens it, and `fill` fills it in.
 * - `wrong` has what may be typed amiss: the field, the text, and what the field then says.
 * - `done` is shown once it has worked. `isRepeatable` says that it also works after a try whose answer was lost.
 * - `stored` reads what the admin then has, which must match `expected`.
 * - `startsOff` says that it cannot be sent as it opens, and `choose` selects the rows that it acts on.
 * - `says` is what it must warn of, and `leavesRows` how many rows with its name remain.
 */
export const FORMS = {
  "a new job": {
    prepare: () => "/jobs/new?app=demo",
    fill: async (page, name) => {
      await field(page, "Name").fill(name);
      await field(page, "Handler").fill("greet");
      await page.getByText("Start, end and jitter").click();
      await field(page, "Not before").fill("2097-05-31 09:30");
    },
    wrong: [
      ["Name", "two words", "Use 1 to 64"],
      ["Handler", "", "Fill this in."],
      ["Not before", "2097-06-31 09:30", "There is no such date or time."],
      ["Not before", "2097-05-31", "Add a time of day"],
    ],
    submit: "Create",
    done: "Saved demo/",
    isRepeatable: true,
    stored: (api, name) => api("GET", job(name)),
    expected: { schedule: { start: "2097-05-31T07:30:00Z" } },
  },
  "a new user": {
    prepare: () => "/access",
    open: (page) => button(page, "New user"),
    fill: async (page, name) => {
      await field(page, "User name").fill(name);
      await field(page, "Password").fill(PASSWORD);
      await grant(page);
    },
    wrong: [["User name", "a/b", "Use 1 to 64"], ["Password", "short", "fewer than 10"], ...WRONG_GRANTS],
    submit: "Save",
    done: "Saved ",
    isRepeatable: true,
    stored: async (api, name) =>
      Object.entries((await api("GET", "/users")).items.find((it) => it.name === name).roles),
    expected: [["billing", "operator"]],
  },
  "a new token": {
    prepare: () => "/access",
    open: (page) => button(page, "New token"),
    fill: async (page, name) => {
      await field(page, "Name").fill(name);
      await grant(page);
    },
    wrong: [["Name", "", "Fill this in."], ...WRONG_GRANTS],
    submit: "Create",
    done: "Copy the token now.",
    stored: async (api, name) =>
      Object.entries((await api("GET", "/tokens")).items.find((it) => it.name === name).roles),
    expected: [["billing", "operator"]],
  },
  "a new channel": {
    prepare: () => "/alerts",
    open: (page) => button(page, "New channel"),
    fill: async (page, name) => {
      await field(page, "Name").fill(name);
      await field(page, "Kind").selectOption("Email");
      await field(page, "URL").fill("smtp://127.0.0.1:9");
      await field(page, "Sender").fill("jetjob@example.com");
      await field(page, "Recipients").fill("Ann Lee <ann@example.com>, bo@example.com");
      await page.getByLabel(/^Default:/).uncheck();
    },
    wrong: [["Recipients", "", "Fill this in."]],
    submit: "Save",
    done: "Saved ",
    isRepeatable: true,
    stored: (api, name) => api("GET", `/channels/${name}`),
    expected: { to: ["Ann Lee <ann@example.com>", "bo@example.com"] },
  },
  "a signed webhook's new URL": {
    prepare: async ({ api }, name) => (await api("PUT", `/channels/${name}`, { ...HOOK, secret: "old" })) && "/alerts",
    open: (page, name) => button(row(page, name), "Edit"),
    fill: (page) => field(page, "URL").fill("http://localhost:9/unused"),
    submit: "Save",
    done: "Saved ",
    stored: (api, name) => api("GET", `/channels/${name}`),
    expected: { has_secret: true, host: expect.stringContaining("localhost") },
  },
  "a mail channel's new URL": {
    prepare: async ({ api }, name) => {
      const mail = { kind: "email", url: "smtps://ann@127.0.0.1:9", from: "a@example.com", to: ["b@example.com"] };
      return (await api("PUT", `/channels/${name}`, { ...mail, secret: "old" })) && "/alerts";
    },
    open: (page, name) => button(row(page, name), "Edit"),
    fill: async (page) => {
      await field(page, "URL").fill("smtps://ann@localhost:9");
      await field(page, "Password").fill("new");
    },
    wrong: [["Password", "", "A new URL needs the secret again."]],
    submit: "Save",
    done: "Saved ",
    stored: (api, name) => api("GET", `/channels/${name}`),
    expected: { has_secret: true, host: expect.stringContaining("localhost") },
  },
  "an app's settings": {
    prepare: async ({ api }, name) => (await api("PUT", `/apps/${name}/jobs/a`, GREET)) && `/executors?app=${name}`,
    open: (page) => button(page, "Alert settings"),
    fill: (page) => field(page, "Alert if fewer executors are online than").fill("2"),
    wrong: [["Alert if fewer executors are online than", "2e", "Use a whole number."]],
    submit: "Save",
    done: "Saved ",
    stored: (api, name) => api("GET", `/apps/${name}/settings`),
    expected: { min_executors: 2 },
  },
  "an app's quotas": {
    prepare: async ({ api }, name) => {
      await api("PUT", `/apps/${name}/jobs/a`, GREET);
      await api("PUT", `/apps/${name}/quotas`, { jobs: 5, log_bytes: 1_500_001 });
      return `/executors?app=${name}`;
    },
    open: (page) => button(page, "Quotas"),
    fill: async (page) => {
      await field(page, "Jobs").fill("");
      await field(page, "Runs a second").fill("20");
      await field(page, "Pending tasks").fill("1000");
    },
    wrong: [
      ["Runs a second", "0", "Use at least 1"],
      ["Logs, in MiB", "1 GiB", "Use a number"],
    ],
    submit: "Save",
    done: "Saved ",
    stored: (api, name) => api("GET", `/apps/${name}/quotas`),
    expected: { jobs: null, tasks: 1000, runs_per_second: 20, log_bytes: 1_500_001 },
  },
  "pausing an app": {
    prepare: async ({ api }, name) => (await api("PUT", `/apps/${name}/jobs/a`, GREET)) && `/executors?app=${name}`,
    open: (page) => button(page, "Pause app"),
    submit: "Pause app",
    done: "Paused ",
    stored: async (api, name) => (await api("GET", "/apps")).items.find((it) => it.name === name),
    expected: { paused: true },
  },
  "a backfill": {
    prepare: async ({ api }, name) =>
      (await api("PUT", job(name), { ...GREET, schedule: { cron: "@yearly" } })) && `/jobs/demo/${name}`,
    open: (page) => button(page, "Backfill"),
    fill: async (page) => {
      await field(page, "From").fill("2020-06-01 00:00");
      await field(page, "To").fill("2021-06-01 00:00");
      await page.getByLabel("from before the job existed").check();
    },
    startsOff: true,
    wrong: [
      ["From", "2020-03-29 02:30", "There is no such date or time."],
      ["To", "2019-06-01 00:00", "This is before the start."],
    ],
    submit: "Backfill",
    done: "Ticks queued: 1.",
    stored: runsOf,
    expected: [{ scheduled_at: "2021-01-01T00:00:00Z" }],
  },
  "stopping a backfill": {
    prepare: async ({ api }, name) => {
      await api("PUT", job(name), { handler: "offered-by-none", schedule: { cron: "@yearly" } });
      await api("POST", `${job(name)}/backfill`, {
        from: "2001-01-01T00:00:00Z",
        to: "2020-01-01T00:00:00Z",
        before_created: true,
      });
      return `/jobs/demo/${name}`;
    },
    open: (page) => button(page, "Stop the backfill"),
    submit: "Stop the backfill",
    done: /Ticks and reruns dropped: (19|20)\./,
    stored: (api, name) => api("GET", job(name)),
    expected: { state: { backlog: 0 } },
  },
  "a rerun": {
    prepare: async (stack, name) => `/runs/${await failOnce(stack, name)}`,
    open: (page) => button(page, "Rerun"),
    wrong: [["Due", "2021-01-01", "Add a time of day"]],
    submit: "Rerun",
    done: "Rerun of",
    isRepeatable: true,
    stored: runsOf,
    expected: [{ cause: "rerun", status: "succeeded" }, { resolution: { kind: "mended" } }],
  },
  "rerunning chosen failures": {
    prepare: async (stack, name) => (await failOnce(stack, name, { andAgain: true })) && `/runs?job=demo/${name}`,
    choose: (page) => field(page, "Select all on this page").check(),
    open: (page) => button(page, "Rerun"),
    submit: "Rerun",
    done: "1 failure is being rerun.",
    stored: runsOf,
    expected: [
      { cause: "rerun", status: "succeeded" },
      { cause: "rerun", status: "failed" },
      { resolution: { kind: "mended" } },
    ],
  },
  "dismissing a failure": {
    prepare: async (stack, name) => `/runs/${await failOnce(stack, name)}`,
    open: (page) => button(page, "Dismiss"),
    fill: (page) => field(page, "Note").fill("<b>sent by post</b>"),
    wrong: [["Note", " ", "Fill this in."]],
    submit: "Dismiss",
    done: /dismissed it at .*<b>sent by post<\/b>/,
    stored: runsOf,
    expected: [{ resolution: { kind: "dismissed", note: "<b>sent by post</b>" } }],
  },
  "moving a job": {
    prepare: async (stack, name) => (await failOnce(stack, name)) && `/jobs/demo/${name}`,
    open: (page) => button(page, "Rename"),
    fill: async (page, name) => {
      await field(page, "App").fill("billing");
      await field(page, "Name").fill(`${name}-moved`);
    },
    wrong: [["Name", "two words", "Use 1 to 64"]],
    submit: "Rename",
    done: /^form-\d+-moved$/,
    stored: async (api, name) => (await api("GET", `/runs?job=billing/${name}-moved`)).items,
    expected: [{ unresolved: true }],
  },
  "a run by hand": {
    prepare: async ({ api }, name) => (await api("PUT", job(name), GREET)) && `/jobs/demo/${name}`,
    open: (page) => button(page, "Run now"),
    fill: (page) => field(page, "Params").fill("you"),
    submit: "Run now",
    done: "What happened",
    isRepeatable: true,
    stored: runsOf,
    expected: [{ by_hand: { params: "you" } }],
  },
  "setting a task": {
    prepare: async ({ api }, name) => (await api("PUT", job(name), GREET)) && `/jobs/demo/${name}?tab=tasks`,
    open: (page) => button(page, "Set a task"),
    fill: async (page, name) => {
      await field(page, "Key").fill(name);
      await field(page, "Delay").fill("1h");
      await field(page, "Params").fill("you");
    },
    wrong: [
      ["Key", "..", "A key cannot be"],
      ["Key", "单".repeat(67), "at most 200 bytes"],
    ],
    submit: "Set the task",
    done: " is due at ",
    isRepeatable: true,
    stored: taskOf,
    expected: { status: "pending", params: "you" },
    leavesRows: 1,
  },
  "moving a task": {
    prepare: withTask,
    open: (page) => button(page, "Move"),
    fill: (page) => field(page, "Due").fill("2097-05-31 09:30"),
    wrong: [["Due", "2097-05-31", "Add a time of day"]],
    submit: "Move",
    done: " is due at 2097-05-31 09:30:00.",
    isRepeatable: true,
    stored: taskOf,
    expected: { at: "2097-05-31T07:30:00Z", params: "kept" },
  },
  "cancelling a task": {
    prepare: withTask,
    open: (page) => button(page, "Cancel the task"),
    submit: "Cancel the task",
    done: "Cancelled the task ",
    isRepeatable: true,
    stored: taskOf,
    expected: { status: "cancelled" },
    leavesRows: 0,
  },
  "killing a run": {
    prepare: async ({ api }, name) => {
      await api("PUT", job(name), shell("sleep 600"));
      return `/runs/${(await api("POST", `${job(name)}/runs`)).id}`;
    },
    open: (page) => button(page, "Kill"),
    submit: "Kill",
    done: "The run has been told to stop.",
    stored: runsOf,
    expected: [{ status: "cancelled" }],
  },
  "killing all runs that match": {
    prepare: async ({ api }, name) => {
      await api("PUT", job(name), { handler: "offered-by-none" });
      await api("POST", `${job(name)}/runs`);
      return `/runs?job=demo/${name}`;
    },
    open: (page) => button(page, "Kill all that match"),
    submit: "Kill",
    done: "Told to stop: 1 waiting and 0 running.",
    stored: runsOf,
    expected: [{ status: "cancelled" }],
  },
  "restoring a version": {
    prepare: async ({ api }, name) => {
      for (const params of ["old", "new"]) await api("PUT", job(name), { ...GREET, params });
      return `/jobs/demo/${name}?tab=versions`;
    },
    open: (page) => button(page, "Restore"),
    submit: "Restore",
    done: "Restored revision",
    stored: (api, name) => api("GET", job(name)),
    expected: { params: "old" },
  },
  "deleting a job": {
    prepare: async ({ api }, name) => {
      await api("PUT", job(name), { ...GREET, children: ["heir"] });
      await api("PUT", job(`${name}-parent`), { ...GREET, children: [name] });
      return `/jobs/demo/${name}`;
    },
    open: (page) => button(page, "Delete"),
    says: /naming it as a child:demo\/\S+-parent.*these children:demo\/heir/,
    submit: "Delete",
    done: "Deleted demo/",
    stored: async (api, name) => (await api("GET", `/jobs?q=${name}`)).items,
    expected: [{ name: expect.stringMatching(/-parent$/) }],
    leavesRows: 1,
  },
  "deleting a user": {
    prepare: async ({ api }, name) =>
      (await api("PUT", `/users/${name}`, { password: PASSWORD, roles: { "*": "admin" } })) && "/access",
    open: (page, name) => button(row(page, name), "Delete"),
    says: /is the last administrator/,
    submit: "Delete",
    done: "Deleted ",
    stored: async (api, name) => (await api("GET", "/users")).items.filter((it) => it.name === name),
    expected: [],
    leavesRows: 0,
  },
  "revoking a token": {
    prepare: async ({ api }, name) => (await api("POST", "/tokens", { name, roles: { demo: "viewer" } })) && "/access",
    open: (page, name) => button(row(page, name), "Revoke"),
    submit: "Revoke",
    done: "Revoked ",
    stored: async (api, name) => (await api("GET", "/tokens")).items.filter((it) => it.name === name),
    expected: [],
    leavesRows: 0,
  },
  "deleting a channel": {
    prepare: async ({ api }, name) => {
      await api("PUT", `/channels/${name}`, HOOK);
      await api("PUT", `/apps/${name}/jobs/loud`, { ...GREET, alerts: [name] });
      await api("PUT", `/apps/${name}/settings`, { alerts: [name] });
      return "/alerts";
    },
    open: (page, name) => button(row(page, name), "Delete"),
    says: /These apps alert through it:form-\d+.*These jobs alert through it:form-\d+\/loud/,
    submit: "Delete",
    done: "Deleted ",
    stored: async (api, name) => (await api("GET", "/channels")).items.filter((it) => it.name === name),
    expected: [],
    leavesRows: 0,
  },
};
