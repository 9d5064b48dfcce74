import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { basename, dirname, join, resolve } from "node:path";
import { test } from "node:test";
import { nkeys } from "@nats-io/transport-node";
import { Executor, ExecutorError } from "jetjob";
import { readSettings } from "../dist/settings.js";
import { targetOf } from "../dist/worker/nats-options.js";
import { scratch } from "./folders.mjs";

const read = (options, env) => readSettings(options, { JETJOB_APP: "billing", XDG_STATE_HOME: "/state", ...env });
const refused = (pattern) => (error) =>
  error instanceof ExecutorError && pattern.test(error.message) && !/\n|secret/.test(error.stack);

test("require and import give the same classes", () => {
  assert.equal(createRequire(import.meta.url)("jetjob").Executor, Executor);
});

test("code comes before variables, and those before defaults", () => {
  const { slots, graceMs, logLimit, dataDir } = read({ grace: 0 }, { JETJOB_GRACE: "5s", JETJOB_NAME: "east" });
  assert.deepEqual([slots, graceMs, logLimit, dataDir], [64, 0, 2 ** 24, "/state/jetjob/executors/billing/east"]);
});

test("labels in code replace those of the variable", () => {
  const env = { JETJOB_LABELS: " zone = 华东 ,a=b,a=b,", JETJOB_RESERVED: "On" };
  const placement = ({ labels, reserved }) => [Object.fromEntries(labels), reserved];
  assert.deepEqual(placement(read({}, env)), [{ zone: "华东", a: "b" }, true]);
  assert.deepEqual(placement(read({ labels: { gpu: "a100" }, reserved: false }, env)), [{ gpu: "a100" }, false]);
  assert.throws(() => read({ labels: { gpu: undefined } }), refused(/"gpu="/));
});

test("paths do not follow the working directory", () => {
  const { dataDir, nats } = read({ dataDir: "data", natsTlsCa: "ca.pem", natsUser: "me" });
  assert.deepEqual([dataDir, nats.natsTlsCa, nats.natsUser], [resolve("data"), resolve("ca.pem"), "me"]);
});

test("durations and sizes are spelled as for the stock executor", () => {
  const durations = ["0", "500ms", " 30S\r", "1m 30s", "1.5 hours"].map((grace) => read({ grace }).graceMs);
  assert.deepEqual(durations, [0, 500, 30_000, 90_000, 5_400_000]);
  const sizes = ["1000", "64 kib", "16MiB"].map((logLimit) => read({ logLimit }).logLimit);
  assert.deepEqual(sizes, [1000, 65_536, 2 ** 24]);
});

test("a wrong setting is named", () => {
  for (const [variable, values] of Object.entries({
    JETJOB_APP: [undefined, "a.b"],
    JETJOB_NAME: [" ", "x\n", "账".repeat(86)],
    JETJOB_CONCURRENCY: ["0", "10001", "1.5", "many"],
    JETJOB_GRACE: ["30", "10M", "-1s", " "],
    JETJOB_LOG_LIMIT: ["16M", "1.5MiB", "99999999999999GiB"],
    JETJOB_LABELS: ["gpu", "a=", "a=b c", "a=b,a=c", `a=${"x".repeat(65)}`],
    JETJOB_RESERVED: ["maybe", "", "true"],
    JETJOB_NATS_TLS_CA: [""],
  })) {
    for (const value of values) assert.throws(() => read({}, { [variable]: value }), refused(new RegExp(variable)));
  }
  assert.throws(() => read({ natsUrl: "x" }), refused(/no setting "natsUrl"/));
  assert.throws(() => new Executor().handler("a", read).handler("a", read), refused(/"a" is registered twice/));
});

test("any name gives one folder of its own", () => {
  const folders = ["..", "/etc", "a/../b", "东区", "西区"].map((name) => read({ name }).dataDir);
  assert.ok(folders.every((folder) => basename(dirname(folder)) === "billing"));
  assert.equal(new Set(folders).size, folders.length);
});

test("a login in a URL is used and not shown", () => {
  const { options, servers } = targetOf({ nats: "nats://me:a%2Csecret@one, TLS://me:a%2Csecret@[::1]:5" });
  assert.deepEqual(options.authenticator(), { user: "me", pass: "a,secret" });
  assert.deepEqual([options.servers, servers], [["one:4222", "[::1]:5"], "nats://one,tls://[::1]:5"]);
  assert.ok(options.tls);
});

test("a server that is dialled by address must have that address in its certificate", () => {
  const { checkServerIdentity } = targetOf({ nats: "tls://127.0.0.1" }).options.tls;
  assert.equal(checkServerIdentity("localhost", { subjectaltname: "IP Address:127.0.0.1" }), undefined);
  assert.equal(checkServerIdentity("localhost", { subjectaltname: "DNS:localhost" }).host, "127.0.0.1");
});

test("wrong NATS settings are named, with no secret", (t) => {
  const file = join(scratch(t), "file");
  writeFileSync(file, "secret");
  for (const [settings, pattern] of [
    [{ nats: undefined }, /no NATS server is named/],
    [{ nats: "http://host" }, /scheme/],
    [{ nats: "nats://me:secret,more@host" }, /value 1 of nats/],
    [{ nats: "nats://secret@one,nats://two" }, /different credentials/],
    [{ natsPassword: "secret" }, /natsPassword .* needs natsUser/],
    [{ nats: "nats://secret@host", natsToken: "secret" }, /give only one/],
    [{ natsNkey: file }, /JETJOB_NATS_NKEY\): it holds no user's NKey seed/],
    [{ natsCreds: file }, /JETJOB_NATS_CREDS\): it holds no user JWT/],
    [{ natsTlsCa: file }, /JETJOB_NATS_TLS_CA\): it holds no certificate/],
    [{ natsTlsCa: `${file}.pem` }, /ENOENT/],
  ]) {
    assert.throws(() => targetOf({ nats: "host", ...settings }), refused(pattern));
  }
});

test("an abort ends the wait for NATS, and frees the data directory", async (t) => {
  const mute = createServer((socket) => socket.destroy());
  await once(mute.listen(0, "127.0.0.1"), "listening");
  t.after(() => mute.close());
  const options = { app: "billing", nats: `127.0.0.1:${mute.address().port}`, dataDir: scratch(t) };
  for (const _ of ["first", "second"]) {
    const stop = new AbortController();
    await new Executor({ ...options, logger: { warn: (text) => stop.abort(text) } }).run(stop);
    assert.match(stop.signal.reason, /^waiting for NATS/);
  }
});

test("a credentials file is read for each connection, and one that is half written is passed over", (t) => {
  const [natsCreds, warnings] = [join(scratch(t), "creds"), []];
  const seed = Buffer.from(nkeys.createUser().getSeed());
  const write = (jwt) => writeFileSync(natsCreds, [jwt, seed].map((text) => `---A---\n${text}\n---Z---\n`).join(""));
  write("old");
  const { authenticator } = targetOf({ nats: "host", natsCreds }, (text) => warnings.push(text)).options;
  write("renewed");
  assert.equal(authenticator("nonce").jwt, "renewed");
  writeFileSync(natsCreds, "");
  assert.deepEqual(
    [authenticator("nonce").jwt, authenticator("nonce").jwt, warnings.length],
    ["renewed", "renewed", 1],
  );
});
