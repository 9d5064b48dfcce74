import { useState } from "react";
import { ApiError, type Schema, send } from "../../api/client";
import { EVERY_APP, ROLE_ORDER } from "../../api/roles";
import { ROLE_HINTS, ROLES } from "../../text/codes";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Complaints, Field, Input, optionsOf, Select } from "../../ui/fields";
import { useAppNames } from "../../ui/filters";
import { Facts } from "../../ui/Page";
import { Note } from "../../ui/states";
import { refuseTaken } from "../alerts/ChannelDialog";

type Roles = Schema["User"]["roles"];
type Grant = { id: number; app: string; role: string };

const grantsOf = (roles: Roles = { [EVERY_APP]: "viewer" }): Grant[] =>
  Object.entries(roles).map(([app, role], id) => ({ id, app, role }));

function rolesOf(grants: Grant[]): Roles {
  const roles = Object.fromEntries(grants.map(({ app, role }) => [app.trim(), role as Schema["Role"]]));
  if (Object.keys(roles).length === grants.length) return roles;
  throw new ApiError("invalid", "", 422, [{ field: "roles", message: t("An app is listed twice.") }]);
}

function Grants({ grants, onChange }: { grants: Grant[]; onChange(grants: Grant[]): void }) {
  const apps = [EVERY_APP, ...useAppNames()];
  const change = (id: number, changes: Partial<Grant>) =>
    onChange(grants.map((it) => (it.id === id ? { ...it, ...changes } : it)));
  const add = () => onChange([...grants, { id: (grants.at(-1)?.id ?? 0) + 1, app: "", role: "viewer" }]);
  return (
    <fieldset className="stack close">
      <legend>{t("A role for each app, or for * (all apps)")}</legend>
      {grants.map(({ id, app, role }) => (
        <div key={id} className="grant">
          <Input required aria-label={t("App")} offers={apps} value={app} onChange={(app) => change(id, { app })} />
          <Select
            aria-label={t("Role")}
            options={optionsOf(ROLES)}
            value={role}
            onChange={(role) => change(id, { role })}
          />
          <Button
            look="quiet"
            icon="close"
            label={t("Remove")}
            onClick={() => onChange(grants.filter((it) => it.id !== id))}
          />
        </div>
      ))}
      <Complaints name="roles" />
      <div>
        <Button look="quiet" icon="plus" onClick={add}>
          {t("Add a role")}
        </Button>
      </div>
      <div className="hint">
        <Facts look="pairs" items={ROLE_ORDER.map((role) => [word(ROLES, role), word(ROLE_HINTS, role)])} />
      </div>
    </fieldset>
  );
}

export function UserDialog({ user, taken, onClose }: { user?: Schema["User"]; taken: string[] } & Closable) {
  const [name, setName] = useState(user?.name ?? "");
  const [password, setPassword] = useState("");
  const [grants, setGrants] = useState(grantsOf(user?.roles));
  const run = async (): Promise<void> => {
    if (!user) refuseTaken(name.trim(), taken);
    await send(
      "put",
      "/users/{name}",
      { name: name.trim() },
      { password: password || undefined, roles: rolesOf(grants) },
    );
  };
  return (
    <Dialog
      title={user ? t("Edit {name}", { name }) : t("New user")}
      action={{ text: t("Save"), run }}
      onClose={onClose}
    >
      <div className="fields">
        <Field label={t("User name")} name="name">
          <Input required disabled={Boolean(user)} value={name} onChange={setName} />
        </Field>
        <Field label={t("Password")} name="password" hint={t("At least 10 characters.")}>
          <Input
            required={!user}
            type="password"
            autoComplete="new-password"
            placeholder={user && t("Unchanged")}
            value={password}
            onChange={setPassword}
          />
        </Field>
      </div>
      <Grants grants={grants} onChange={setGrants} />
    </Dialog>
  );
}

export function TokenDialog({ onCreate, onClose }: { onCreate(token: Schema["Token"]): void } & Closable) {
  const [name, setName] = useState("");
  const [expiresIn, setExpiresIn] = useState("");
  const [grants, setGrants] = useState(grantsOf());
  const run = async (): Promise<void> =>
    onCreate(
      await send(
        "post",
        "/tokens",
        {},
        { name: name.trim(), roles: rolesOf(grants), expires_in: expiresIn || undefined },
      ),
    );
  return (
    <Dialog title={t("New token")} action={{ text: t("Create"), run }} onClose={onClose}>
      <div className="fields">
        <Field label={t("Name")} name="name">
          <Input required value={name} onChange={setName} />
        </Field>
        <Field label={t("Expires after")} name="expires_in" hint={t("Such as 90d.")}>
          <Input placeholder={t("Never")} value={expiresIn} onChange={setExpiresIn} />
        </Field>
      </div>
      <Grants grants={grants} onChange={setGrants} />
    </Dialog>
  );
}

export function NewTokenDialog({ token, onClose }: { token: Schema["Token"] } & Closable) {
  return (
    <Dialog title={token.name} onClose={onClose}>
      <Note tone="warning">{t("Copy the token now. It is never shown again.")}</Note>
      <input
        readOnly
        className="mono"
        aria-label={t("Token")}
        value={token.token ?? ""}
        onFocus={({ target }) => target.select()}
      />
    </Dialog>
  );
}
