import { useEffect, useEffectEvent, useState } from "react";
import { isLoggedOut, type Schema, send } from "../api/client";
import { queries } from "../api/hooks";
import { go, useLocation } from "../lib/router";
import { forgetSelection } from "../lib/selection";
import { t } from "../text/t";
import { Button, Segments } from "../ui/Button";
import { Form, Refusal } from "../ui/Form";
import { Field, Input } from "../ui/fields";
import { Note } from "../ui/states";
import { useAction } from "../ui/useAction";
import { Brand, Preferences } from "./Shell";

async function logIn(login: Schema["Login"]): Promise<undefined> {
  const me = await send("post", "/login", {}, login);
  // What the last person could see is not for the next.
  queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "/me" });
  forgetSelection();
  queries.setQueryData(["/me", {}], me);
  isLoggedOut.set(false);
  if (location.hash.startsWith("#/login")) go("#/", { replace: true });
}

export function Login({ isNatsAway }: { isNatsAway: boolean }) {
  const [way, setWay] = useState<"password" | "token">(isNatsAway ? "token" : "password");
  const [user, setUser] = useState("");
  const [secret, setSecret] = useState("");
  const { start, error, isPending } = useAction(logIn, { showsError: true });
  const followLink = useEffectEvent(start);

  const { token } = useLocation().query;
  useEffect(() => {
    if (!token) return;
    go("#/login", { replace: true });
    followLink({ token });
  }, [token]);

  return (
    <main className="login">
      <title>{`${t("Log in")} · jetjob`}</title>
      <Brand />
      <Form
        className="card"
        error={error}
        onSubmit={() => start(way === "token" ? { token: secret.trim() } : { user: user.trim(), password: secret })}
      >
        <h1>{t("Log in")}</h1>
        {isNatsAway && (
          <Note tone="warning">
            {t("jetjob cannot reach NATS. Until it can, only the root token logs in, and only to read.")}
          </Note>
        )}
        <Segments
          label={t("Way of logging in")}
          value={way}
          options={[
            ["password", t("With a password")],
            ["token", t("With a token")],
          ]}
          onChange={(way) => {
            setWay(way);
            setSecret("");
          }}
        />
        {way === "password" && (
          <Field label={t("User name")}>
            <Input required autoFocus autoComplete="username" value={user} onChange={setUser} />
          </Field>
        )}
        <Field label={way === "token" ? t("Token") : t("Password")}>
          <Input required type="password" autoComplete="current-password" value={secret} onChange={setSecret} />
        </Field>
        <Refusal error={error} />
        <Button type="submit" look="primary" busy={isPending}>
          {t("Log in")}
        </Button>
        <p className="hint">
          {t(
            "First time here? Log in with the root token: JETJOB_ROOT_TOKEN, or the file root-token in the admin's data directory.",
          )}
        </p>
      </Form>
      <div className="row">
        <Preferences />
      </div>
    </main>
  );
}
