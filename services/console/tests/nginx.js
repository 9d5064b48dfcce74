import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { findProgram } from "./browsers.js";
import { answers, freePort } from "./stack.js";

/** Puts nginx in front of the admins, with the configuration that `docker compose up` uses but for its addresses. */
export async function startNginx(dir, admins) {
  const port = await freePort();
  const servers = admins.map((url) => `server ${new URL(url).host};`).join(" ");
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) => `${it}_temp_path ${dir}/${it};`);
  let config = await readFile("../../compose/nginx.conf", "utf8");
  for (const [old, own] of [
    [/^pid .*/m, `pid ${dir}/nginx.pid; master_process off;`],
    [/resolver .*/, `upstream admins { ${servers} } ${temporary.join(" ")}`],
    [/listen 8480/, `listen 127.0.0.1:${port}`],
    [/\$admins:8480/, "admins"],
  ]) {
    if (!old.test(config)) throw new Error(`compose/nginx.conf no longer has ${old}`);
    config = config.replace(old, own);
  }
  const file = join(dir, "nginx.conf");
  await writeFile(file, config);
  const child = spawn(findProgram("NGINX", ["nginx"]), ["-e", "stderr", "-c", file], { stdio: "ignore" });
  const ended = once(child, "exit");
  const url = `http://127.0.0.1:${port}`;
  await answers(`${url}/readyz`);
  return { url, stop: () => child.kill() && ended };
}
