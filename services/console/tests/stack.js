import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export const answers = (url) =>
  expect(async () => expect((await fetch(url)).ok).toBe(true)).toPass({ timeout: 60_000, intervals: [100] });

/** Starts `jetjob dev` with executors for `demo` and `billing`, which offer scripts and the handler `greet`. */
export async function startStack() {
  const dir = await mkdtemp(join(tmpdir(), "jetjob-console-"));
  const token = randomUUID();
  const config = join(dir, "executor.toml");
  await writeFile(config, '[commands.greet]\nrun = ["echo", "greetings,", "{params}"]\n');
  const flags = ["--listen", "127.0.0.1:0", "--data-dir", join(dir, "data"), "--config", config, "--app", "billing"];
  const outside = Object.entries(process.env).filter(([name]) => !name.startsWith("JETJOB_"));
  const env = { ...Object.fromEntries(outside), XDG_STATE_HOME: dir, XDG_DATA_HOME: dir, JETJOB_ROOT_TOKEN: token };
  const child = spawn(process.env.JETJOB_BIN, ["dev", ...flags, "--no-examples", "--for", "15m"], { env });
  const ended = once(child, "exit");

  let output = "";
  const [, loginLink, url, natsUrl] = await new Promise((resolve, reject) => {
    const listen = (text) => {
      output = (output + text).slice(-10_000);
      const found = /((http:\/\/127\.0\.0\.1:\d+)\/#\/login\?token=\S+)\s.*?(nats:\/\/\S+)\s/s.exec(output);
      if (found) resolve(found);
    };
    child.stdout.on("data", listen);
    child.stderr.on("data", listen);
    ended.then(() => reject(new Error(`jetjob dev ended before it printed a login link:\n${output}`)), reject);
  });

  async function api(method, path, body) {
    const headers = { Authorization: `Bearer ${token}` };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  const natsEnv = async () => ({
    ...env,
    JETJOB_NATS: natsUrl,
    JETJOB_NATS_TOKEN: (await readFile(join(dir, "data", "nats-token"), "utf8")).trim(),
  });

  /** Adds an executor that runs scripts. */
  async function startExecutor(app, name, ...more) {
    const flags = ["--app", app, "--name", name, "--allow-scripts", "--data-dir", join(dir, name), ...more];
    const executor = spawn(process.env.JETJOB_BIN, ["executor", ...flags], { env: await natsEnv(), stdio: "ignore" });
    const gone = once(executor, "exit");
    return { stop: () => executor.kill() && gone };
  }

  /** Stores one heartbeat, as an executor would. */
  async function beat(app, instance, fields) {
    const heartbeat = { format: 1, name: instance, state: "online", slots: 1, free: 0, nonce: 0, holding: [] };
    const text = JSON.stringify({ ...heartbeat, sdk: "test/0", ...fields });
    const login = JSON.stringify({ verbose: false, auth_token: (await natsEnv()).JETJOB_NATS_TOKEN });
    const socket = connect(Number(new URL(natsUrl).port), "127.0.0.1");
    const message = `PUB jetjob.heartbeat.${app}.${instance} ${Buffer.byteLength(text)}\r\n${text}`;
    socket.write(`CONNECT ${login}\r\n${message}\r\nPING\r\n`);
    let answer = "";
    for await (const part of socket) {
      answer += part;
      if (answer.includes("PONG\r\n")) return;
    }
    throw new Error(`NATS did not take the heartbeat: ${answer}`);
  }

  /** Adds an admin to the cluster. */
  async function startAdmin(port, more = []) {
    const address = `127.0.0.1:${port ?? (await freePort())}`;
    const flags = ["--listen", address, "--data-dir", await mkdtemp(join(dir, "admin-")), ...more];
    const admin = spawn(process.env.JETJOB_BIN, ["admin", ...flags], { env: await natsEnv(), stdio: "ignore" });
    const gone = once(admin, "exit");
    await answers(`http://${address}/readyz`);
    return { url: `http://${address}`, stop: () => admin.kill() && gone };
  }

  /** Ends `jetjob dev`, and NATS with it. Admins that were added go on. */
  async function stopNats() {
    child.kill();
    await ended;
  }

  async function stop() {
    await stopNats();
    await rm(dir, { recursive: true });
  }

  return { url, loginLink, token, dir, api, beat, startAdmin, startExecutor, stopNats, stop };
}
