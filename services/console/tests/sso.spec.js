import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expectAccessible } from "./accessibility.js";
import { test as base, button, expect, field, logIn, PASSWORD, poll } from "./fixtures.js";
import { makeCertificates, startDirectory, startProvider } from "./providers.js";
import { freePort } from "./stack.js";

const test = base.extend({
  ignoreHTTPSErrors: true,

  /** Two admins with both providers. The second does not ask for consent, so its logins get no refresh token. */
  sso: [
    async ({ stack }, use) => {
      const dir = await mkdtemp(join(stack.dir, "sso-"));
      makeCertificates(dir);
      const ports = [await freePort(), await freePort()];
      const urls = ports.map((port) => `http://127.0.0.1:${port}/`);
      const [provider, directory] = [await startProvider(dir, urls, {}), await startDirectory(dir)];
      await writeFile(join(dir, "secret"), `${provider.secret}\n`);
      const flags = (place) =>
        Object.entries({
          "public-url": urls[place],
          "oidc-issuer": provider.url,
          "oidc-client-id": "jetjob",
          "oidc-client-secret-file": join(dir, "secret"),
          "oidc-ca": join(dir, "ca.pem"),
          ...(place === 0 && { "oidc-prompt": "consent" }),
          "ldap-url": directory.url,
          "ldap-ca": join(dir, "ca.pem"),
          "ldap-bind-dn": "cn=jetjob,dc=example",
          "ldap-bind-password": "search secret",
          "ldap-user-base": "ou=people,dc=example",
          "ldap-group-base": "ou=groups,dc=example",
          "group-role": "staff:viewer,org:payments:billing=editor,staff:billing=operator",
          "sso-recheck": "1s",
        }).flatMap(([name, value]) => [`--${name}`, value]);
      const admins = await Promise.all(ports.map((port, place) => stack.startAdmin(port, flags(place))));
      await use({ dir, provider, admins, url: admins[0].url });
      await Promise.all([...admins, directory, provider].map((it) => it.stop()));
    },
    { scope: "worker" },
  ],
});

async function answerProvider(page, name) {
  await field(page, "Who").fill(name);
  await page.keyboard.press("Enter");
}

async function signOn(page, url, name) {
  await page.context().clearCookies();
  await page.goto("about:blank");
  await page.goto(url);
  await button(page, "Log in with single sign-on").click();
  await answerProvider(page, name);
}

const who = (page) => page.locator(".who strong");
const me = (page, { url }) => page.request.get(`${url}/api/v1/me`);
const statusOf = async (page, admin) => (await me(page, admin)).status();

test("an OIDC login follows the provider's groups, outlasts its outage, and ends on removal", async ({
  page,
  stack,
  sso: { provider, admins, url },
}) => {
  provider.people.mei = ["staff", "org:payments", "other"];
  await signOn(page, `${url}/#/pools`, "mei");
  await expect(who(page)).toHaveText("oidc:mei");
  expect(page.url()).toBe(`${url}/#/pools`);
  await expect(button(page, "Change password")).toHaveCount(0);
  expect((await (await me(page, admins[1])).json()).roles).toEqual({ "*": "viewer", billing: "editor" });
  expect((await stack.api("GET", "/audit?by=oidc:mei")).items).toMatchObject([{ action: "login" }]);

  // Were two of these to use one refresh token, the provider would end the grant.
  provider.people.mei = ["staff"];
  const refreshes = provider.refreshTokens.length;
  let answers = [];
  while (provider.refreshTokens.length < refreshes + 2) {
    answers = await Promise.all([...admins, ...admins, ...admins].map((admin) => me(page, admin)));
    expect(answers.map((it) => it.status())).toEqual(Array(6).fill(200));
  }
  expect((await answers[0].json()).roles).toEqual({ "*": "viewer", billing: "operator" });

  provider.isDown = true;
  await expect.poll(() => statusOf(page, admins[0])).toBe(503);
  await poll(page);
  await expect(page.getByText("The identity provider does not answer")).toBeVisible();
  await button(page, "Log in with single sign-on").click();
  await expect(page.getByRole("alert")).toContainText("local users and tokens still work");
  await expectAccessible(page, "the login form");
  provider.isDown = false;
  await poll(page);
  await expect(who(page)).toBeVisible();

  delete provider.people.mei;
  await page.waitForTimeout(1000); // The promise itself: --sso-recheck.
  expect(await statusOf(page, admins[1])).toBe(401);
  provider.people.mei = ["staff"];
  await poll(page);
  await expect(button(page, "Log in with single sign-on")).toBeVisible();
});

test("an OIDC login is refused without a role or its own beginning, and is short without a refresh token", async ({
  page,
  sso: { provider, admins, url },
}) => {
  Object.assign(provider.people, { guest: ["Staff", "other"], bo: ["staff"] });
  await signOn(page, url, "guest");
  await expect(page.getByRole("alert")).toContainText("oidc:guest is in no group that has a role here");
  await signOn(page, url, "stranger");
  await expect(page.getByRole("alert")).toHaveText("The identity provider has refused the login: Who?");

  const begin = async () => (await page.request.post(`${url}/api/v1/login/oidc`)).json();
  const [start, other] = [await begin(), await begin()];
  await page.goto(start.url);
  const back = page.waitForRequest((request) => request.url().startsWith(`${url}/?code=`));
  await answerProvider(page, "bo");
  await expect(page.getByRole("alert")).toContainText("did not begin in this tab");
  const code = new URL((await back).url()).searchParams.get("code");
  const finish = async (verifier) => {
    const request = { data: { code, verifier }, headers: { "X-Requested-With": "test" } };
    return (await page.request.post(`${url}/api/v1/login`, request)).status();
  };
  const statuses = [];
  for (const verifier of ["short", other.verifier, start.verifier, start.verifier])
    statuses.push(await finish(verifier));
  expect(statuses).toEqual([401, 401, 200, 401]);

  const done = page.waitForResponse((it) => it.url().endsWith("/v1/login") && it.request().method() === "POST");
  await signOn(page, admins[1].url, "bo");
  expect((await done).status()).toBe(200);
  await expect.poll(() => statusOf(page, admins[1])).toBe(401);
});

test("`jetjob login` takes the code that the console shows", async ({ page, sso: { dir, provider, url } }) => {
  provider.people.李娜 = ["org:payments"];
  const jetjob = (...words) => {
    const child = spawn(process.env.JETJOB_BIN, [...words, "--url", url], { env: { HOME: dir }, timeout: 60_000 });
    const run = { said: "", input: child.stdin, code: once(child, "close").then(([code]) => code) };
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text) => Object.assign(run, { said: run.said + text }));
    return run;
  };
  const login = jetjob("login");
  await expect.poll(() => login.said).toContain("paste the code");
  await page.goto(/https:\S+/.exec(login.said)[0]);
  await answerProvider(page, "李娜");
  const code = await field(page, "Login code").inputValue();
  await expectAccessible(page, "the code");
  expect(page.url()).toBe(`${url}/#/login`);
  login.input.write(`${code}\n`);
  expect(await login.code, login.said).toBe(0);
  expect(login.said).toContain("logged in as oidc:李娜; roles: billing=editor");

  const list = (app) => jetjob("job", "list", "--app", app).code;
  expect([await list("billing"), await list("demo")]).toEqual([0, 5]);
  provider.people.李娜 = [];
  await expect.poll(() => list("billing")).toBe(5);
});

test("the directory's people and local users of the same name are told apart", async ({ page, stack, sso }) => {
  await stack.api("PUT", "/users/mei", { password: PASSWORD, roles: { demo: "viewer" } });
  await page.goto(sso.url);
  await expect(button(page, "Company account")).toHaveAttribute("aria-pressed", "true");
  await logIn(page, "mei");
  await expect(page.getByRole("alert")).toContainText("The login was refused");
  await logIn(page, "mei", "mei's password");
  await expect(who(page)).toHaveText("ldap:mei");
  await button(page, "Log out").click();
  await button(page, "Local user").click();
  await logIn(page, "mei");
  await expect(who(page)).toHaveText("mei");
  await stack.api("DELETE", "/users/mei");
});
