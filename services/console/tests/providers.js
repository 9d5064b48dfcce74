import { execFileSync, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { freePort } from "./stack.js";

const SCRIPTS = "../../shared/testkit/scripts";

export const makeCertificates = (dir) => execFileSync(`${SCRIPTS}/certificates.sh`, [dir], { stdio: "pipe" });

/** Starts slapd, with the certificates in `dir`. */
export async function startDirectory(dir) {
  const port = await freePort();
  const url = `ldaps://127.0.0.1:${port}`;
  const slapd = spawn(`${SCRIPTS}/slapd.sh`, [dir, url], { stdio: "ignore" });
  const gone = once(slapd, "exit");
  await expect(async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
  }).toPass({ timeout: 60_000, intervals: [100] });
  return { url, stop: () => slapd.kill() && gone };
}

/**
 * Starts `oidc-provider` over TLS. It has its usual rules, so groups are in the user info only. It replaces a refresh
 * token at each use, and ends the grant if one is used twice. `people` has their groups by name, and may be changed.
 */
export async function startProvider(dir, redirects, people) {
  const { default: Provider } = await import("oidc-provider");
  const [port, secret] = [await freePort(), `${randomUUID()} +%:`];
  const url = `https://127.0.0.1:${port}`;
  const provider = new Provider(url, {
    clients: [
      {
        client_id: "jetjob",
        client_secret: secret,
        redirect_uris: redirects,
        grant_types: ["authorization_code", "refresh_token"],
      },
    ],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    claims: { openid: ["sub"], profile: ["preferred_username", "groups"] },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    // Its own login page loads a font from another site.
    features: { devInteractions: { enabled: false } },
    ttl: Object.fromEntries(
      ["AccessToken", "Grant", "IdToken", "Interaction", "RefreshToken", "Session"].map((kind) => [kind, 600]),
    ),
    findAccount: (_, id) =>
      people[id] && { accountId: id, claims: () => ({ sub: id, preferred_username: id, groups: people[id] }) },
  });

  async function interact(request, response) {
    const name = new URL(request.url, url).searchParams.get("name");
    const { params } = await provider.interactionDetails(request, response);
    if (name === null) {
      response.setHeader("Content-Type", "text/html; charset=utf-8");
      return response.end('<link rel="icon" href="data:,"><form><input name="name" aria-label="Who"></form>');
    }
    if (!people[name])
      return provider.interactionFinished(request, response, { error: "access_denied", error_description: "Who?" });
    const grant = new provider.Grant({ accountId: name, clientId: "jetjob" });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId: name }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  }

  const state = { isDown: false, refreshTokens: [] };
  provider.on("refresh_token.saved", ({ jti }) => state.refreshTokens.push(jti));
  const serve = provider.callback();
  const tls = { cert: readFileSync(join(dir, "server.pem")), key: readFileSync(join(dir, "server.key")) };
  const server = createServer(tls, (request, response) => {
    if (state.isDown) return request.destroy();
    return request.url.startsWith("/interaction/") ? interact(request, response) : serve(request, response);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return Object.assign(state, { url, secret, people, stop: () => server.close().closeAllConnections() });
}
