import { useEffect, useEffectEvent, useState } from "react";
import { hasCode, isLoggedOut, type Schema, send } from "../api/client";
import { queries, SLOWLY, useGet } from "../api/hooks";
import { type Arrival, arrived, forgetArrival, leaveFor } from "../lib/oidc";
import { go, useLocation } from "../lib/router";
import { forgetSelection } from "../lib/selection";
import { t } from "../text/t";
import { Button, Segments } from "../ui/Button";
import { Copyable } from "../ui/Copyable";
import { Form, Refusal } from "../ui/Form";
import { Field, Input } from "../ui/fields";
import { ErrorNote, Note } from "../ui/states";
import { useAction } from "../ui/useAction";
import { Brand, Preferences } from "./Shell";

type Way = "ldap" | "password" | "token";

async function logIn({ hash, ...login }: Schema["Login"] & { hash?: string }): Promise<undefined> {
  const me = await send("post", "/login", {}, login);
  // What the last person could see is not for the next.
  queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "/me" });
  forgetSelection();
  queries.setQueryData(["/me", {}], me);
  isLoggedOut.set(false);
  if (location.hash.startsWith("#/login")) go(hash && !hash.startsWith("#/login") ? hash : "#/", { replace: true });
}

async function beginOidc(): Promise<undefined> {
  leaveFor(await send("post", "/login/oidc", {}, {}));
}

/** `outage` is why the present login cannot be checked. */
export function Login({ outage }: { outage: Error | null }) {
  const [arrival] = useState(arrived);
  return (
    <main className="login">
      <title>{`${t("Log in")} · jetjob`}</title>
      <Brand />
      {arrival?.kind === "show" ? <ShownCode code={arrival.code} /> : <LoginForm outage={outage} arrival={arrival} />}
      <div className="row">
        <Preferences />
      </div>
    </main>
  );
}

function ShownCode({ code }: { code: string }) {
  useEffect(forgetArrival, []);
  return (
    <section className="card">
      <h1>{t("Log in on the command line")}</h1>
      <p>{t("Paste this code into the terminal where you ran jetjob login.")}</p>
      <Note tone="warning">{t("Give it to nobody else. Whoever made the link can log in as you with it.")}</Note>
      <Copyable label={t("Login code")} value={code} />
    </section>
  );
}

function LoginForm({ outage, arrival }: { outage: Error | null; arrival?: Arrival }) {
  const ways = useGet("/login", {}, SLOWLY).data;
  const isProviderAway = hasCode(outage, "provider_unavailable");
  const isNatsAway = outage !== null && !isProviderAway;
  const [chosen, setWay] = useState<Way>();
  const way = chosen ?? (isNatsAway ? "token" : ways?.ldap && !isProviderAway ? "ldap" : "password");
  const [user, setUser] = useState("");
  const [secret, setSecret] = useState("");
  const { start, error, isPending } = useAction(logIn, { showsError: true });
  const oidc = useAction(beginOidc, { showsError: true });
  const followLink = useEffectEvent(start);

  const { token } = useLocation().query;
  useEffect(() => {
    if (!token) return;
    go("#/login", { replace: true });
    followLink({ token });
  }, [token]);
  useEffect(() => {
    forgetArrival();
    if (arrival?.kind === "finish") followLink({ code: arrival.code, verifier: arrival.verifier, hash: arrival.hash });
  }, [arrival]);

  const submit = (): void =>
    start(
      way === "token"
        ? { token: secret.trim() }
        : { user: user.trim(), password: secret, ldap: way === "ldap" || undefined },
    );
  const options: [Way, string][] = ways?.ldap
    ? [
        ["ldap", t("Company account")],
        ["password", t("Local user")],
        ["token", t("Token")],
      ]
    : [
        ["password", t("With a password")],
        ["token", t("With a token")],
      ];

  return (
    <Form className="card" error={error} onSubmit={submit}>
      <h1>{t("Log in")}</h1>
      {isNatsAway && (
        <Note tone="warning">
          {t("jetjob cannot reach NATS. Until it can, only the root token logs in, and only to read.")}
        </Note>
      )}
      {isProviderAway && (
        <Note tone="warning">
          {t(
            "The identity provider does not answer. Your login goes on once it does. Local users and tokens still work.",
          )}
        </Note>
      )}
      {arrival?.kind === "refused" && (
        <Note tone="error">{t("The identity provider has refused the login: {cause}", { cause: arrival.cause })}</Note>
      )}
      {arrival?.kind === "stray" && <Note tone="error">{t("That login did not begin in this tab. Begin again.")}</Note>}
      {ways?.oidc && (
        <>
          <Button look="primary" busy={oidc.isPending} onClick={() => oidc.start()}>
            {t("Log in with single sign-on")}
          </Button>
          <ErrorNote error={oidc.error} />
        </>
      )}
      <Segments
        label={t("Way of logging in")}
        value={way}
        options={options}
        onChange={(way) => {
          setWay(way);
          setSecret("");
        }}
      />
      {way !== "token" && (
        <Field label={t("User name")}>
          <Input required autoFocus autoComplete="username" value={user} onChange={setUser} />
        </Field>
      )}
      <Field label={way === "token" ? t("Token") : t("Password")}>
        <Input
          required
          type="password"
          autoComplete="current-password"
          value={secret}
          onChange={(secret) => {
            // What was typed for one way must not go to another when the default changes.
            if (ways) setWay(way);
            setSecret(secret);
          }}
        />
      </Field>
      <Refusal error={error} />
      <Button type="submit" look={ways?.oidc ? undefined : "primary"} busy={isPending}>
        {t("Log in")}
      </Button>
      {!ways?.oidc && !ways?.ldap && (
        <p className="hint">
          {t(
            "First time here? Log in with the root token: JETJOB_ROOT_TOKEN, or the file root-token in the admin's data directory.",
          )}
        </p>
      )}
    </Form>
  );
}
