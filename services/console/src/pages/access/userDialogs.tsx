import { use, useState } from "react";
import { ifUnchanged, type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { EVERY_APP, MeContext } from "../../api/roles";
import { t } from "../../text/t";
import { nameProblem, passwordProblem } from "../../ui/checks";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { Note } from "../../ui/states";
import { toastWarnings } from "../../ui/Toasts";
import { useCreation } from "../../ui/useCreation";
import { useEdit } from "../../ui/useEdit";
import { Grants } from "./Grants";

type User = Schema["User"];

/** The admin lets a token take the last administrator away, but not a user. */
function LastAdministrator({ user: { name, is_last_admin } }: { user: User }) {
  const me = use(MeContext);
  if (!is_last_admin) return null;
  return (
    <Note tone="warning">
      {me.is_user
        ? t("{name} is the last administrator. Make another user an admin of all apps first.", { name })
        : t("{name} is the last administrator. After this, only a token can manage users.", { name })}
    </Note>
  );
}

/** Edits the user `editing`, or else adds one. */
export function UserDialog({ editing, onClose }: { editing?: string } & Closable) {
  const users = useGet("/users", {}).data?.items ?? [];
  const [name, setName] = useState(editing ?? "");
  const [password, setPassword] = useState("");
  const latest = users.find((user) => user.name === editing);
  const edit = useEdit({
    latest,
    draftOf: ({ roles }) => ({ roles }),
    blank: { roles: {} },
  });
  const { roles } = edit.draft;
  const { create, byOthers } = useCreation();
  const run = async (): Promise<string> => {
    const body = { password: password || undefined, roles };
    const put = () => send("put", "/users/{name}", { name }, body, edit.condition);
    toastWarnings((await (editing ? put() : create(name, put))).warnings);
    return t("Saved {name}.", { name });
  };
  return (
    <Dialog
      title={editing ? t("Edit {name}", { name }) : t("New user")}
      action={{ text: t("Save"), run }}
      edit={edit}
      onClose={onClose}
    >
      <div className="fields">
        <Field label={t("User name")} name="name">
          <Input
            required
            disabled={Boolean(editing)}
            value={name}
            problem={nameProblem(name, byOthers(users.map((user) => user.name)))}
            onChange={(name) => setName(name.trim())}
          />
        </Field>
        <Field label={t("Password")} name="password" hint={t("At least 10 characters.")}>
          <Input
            required={!editing}
            type="password"
            autoComplete="new-password"
            placeholder={editing && t("Unchanged")}
            value={password}
            problem={passwordProblem(password)}
            onChange={setPassword}
          />
        </Field>
      </div>
      <Grants roles={roles} onChange={(roles) => edit.setDraft({ roles })} />
      {latest && roles[EVERY_APP] !== "admin" && <LastAdministrator user={latest} />}
    </Dialog>
  );
}

export function DeleteUserDialog({ user, onClose }: { user: User } & Closable) {
  const { name } = user;
  const me = use(MeContext);
  const latest = useGet("/users/{name}", { name }).data ?? user;
  const run = async (): Promise<string> => {
    await send("delete", "/users/{name}", { name }, undefined, ifUnchanged(latest));
    return t("Deleted {name}.", { name });
  };
  return (
    <Dialog
      title={t("Delete {name}?", { name })}
      action={{ text: t("Delete"), danger: true, disabled: latest.is_last_admin && me.is_user, run }}
      onClose={onClose}
    >
      <p>{t("They are logged out, and cannot log in again.")}</p>
      {me.is_user && me.name === name && <Note tone="warning">{t("This is you.")}</Note>}
      <LastAdministrator user={latest} />
    </Dialog>
  );
}
