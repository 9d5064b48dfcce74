import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, request } from "node:http";
import { extname, join } from "node:path";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

/**
 * Serves the admin under `prefix`, and nothing outside it. While `isDown` it answers as a proxy does whose admin is gone.
 * With CONSOLE set, the console's files come from that directory, under the admin's own security policy.
 */
export async function startProxy(admin, prefix = "") {
  const policy = (await fetch(admin)).headers.get("content-security-policy") ?? "";
  const server = createServer(async (incoming, outgoing) => {
    if (proxy.isDown) return outgoing.writeHead(502).end("<h1>Bad Gateway</h1>");
    if (!incoming.url.startsWith(`${prefix}/`)) return outgoing.writeHead(404).end();
    const path = incoming.url.slice(prefix.length);
    if (process.env.CONSOLE && /^\/(assets\/[\w-]+\.\w+)?$/.test(path)) {
      const file = join(process.env.CONSOLE, path === "/" ? "index.html" : path);
      const headers = { "Content-Type": TYPES[extname(file)], "Content-Security-Policy": policy };
      return outgoing.writeHead(200, headers).end(await readFile(file));
    }
    const onward = request(admin + path, { method: incoming.method, headers: incoming.headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    url: `http://127.0.0.1:${server.address().port}${prefix}`,
    isDown: false,
    stop: () => server.close().closeAllConnections(),
  };
  return proxy;
}
