// Prints how long each main page takes, from a fresh load with no cache, to show its data.
import { chromium } from "@playwright/test";
import { launchOptions } from "./browsers.js";

const { JETJOB_URL, JETJOB_TOKEN: token, RUN } = process.env;
if (!JETJOB_URL || !token) throw new Error("set JETJOB_URL and JETJOB_TOKEN");
const url = JETJOB_URL.replace(/\/$/, "");
const ROUNDS = 3;

const browser = await chromium.launch(launchOptions());
const context = await browser.newContext({ locale: "en-US", viewport: { width: 1400, height: 900 } });
const login = await context.request.post(`${url}/api/v1/login`, {
  data: { token },
  headers: { "X-Requested-With": "timing" },
});
if (!login.ok()) throw new Error(await login.text());
const [run] = (await (await context.request.get(`${url}/api/v1/runs?limit=1`)).json()).items;
if (!run) throw new Error("there is no run to look at");

const LOADED = "main:has(h1):not(:has([role=progressbar]))";
const pages = [
  ["overview", "/"],
  ["jobs", "/jobs"],
  ["jobs, a search that finds none", "/jobs?q=no-such-job"],
  ["a job", `/jobs/${run.app}/${run.job}`],
  ["the editor", `/jobs/${run.app}/${run.job}/edit`],
  ["runs", "/runs"],
  ["runs that failed", "/runs?status=failed"],
  ["a run", `/runs/${run.id}`],
  ["executors", "/executors"],
  ["cluster", "/cluster"],
];
if (RUN) {
  pages.push(
    ["a log's first lines", `/runs/${RUN}`, ".line"],
    ["the whole log", `/runs/${RUN}`, ".log[aria-busy=false]"],
  );
}

for (const [name, path, ready = LOADED] of pages) {
  const times = [];
  let error;
  for (let round = 0; round < ROUNDS; round++) {
    const page = await context.newPage();
    await (await context.newCDPSession(page)).send("Network.clearBrowserCache");
    await page.goto(`${url}/#${path}`, { waitUntil: "commit" });
    const took = await page.waitForFunction((ready) => document.querySelector(ready) && performance.now(), ready, {
      timeout: 120_000,
    });
    times.push(Math.round(await took.jsonValue()));
    error ??= (await page.getByRole("alert").allTextContents())[0];
    await page.close();
  }
  console.log(name.padEnd(32), ...times.map((ms) => `${ms} ms`.padStart(9)), error ?? "");
}
await browser.close();
