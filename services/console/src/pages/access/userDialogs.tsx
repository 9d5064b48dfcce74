import { use, useState } from "react";
import { ifUnchanged, type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { EVERY_APP, MeContext } from "../../api/roles";
import { t } from "../../text/t";
import { nameProblem, passwordProblem } from "../../ui/checks";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { Note } from "../../ui/states";
import { useCreation } from "../../ui/useCreation";
import { useEdit } from "../../ui/useEdit";
import { Grants } from "./Grants";

type User = Schema["User"];

const useUsers = (): User[] => useGet("/users", {}).data?.items ?? [];

function LastAdministrator({ name, users }: { name: string; users: User[] }) {
  const administrators = users.filter(({ roles }) => roles[EVERY_APP] === "admin");
  if (administrators.length !== 1 || administrators[0]?.name !== name) return null;
  return (
    <Note tone="warning">
      {t("{name} is the last administrator. After this, only a token can manage users.", { name })}
    </Note>
  );
}

/** Edits the user `editing`, or else adds one. */
export function UserDialog({ editing, onClose }: { editing?: string } & Closable) {
  const users = useUsers();
  const [name, setName] = useState(editing ?? "");
  const [password, setPassword] = useState("");
  const edit = useEdit({
    latest: users.find((user) => user.name === editing),
    draftOf: ({ roles }) => ({ roles }),
    blank: { roles: {} },
  });
  const { roles } = edit.draft;
  const { create, byOthers } = useCreation();
  const run = async (): Promise<string> => {
    // Roles that were not touched are not sent, so a new password cannot bring old ones back.
    const body = { password: password || undefined, roles: edit.changes.length ? roles : undefined };
    const put = () => send("put", "/users/{name}", { name }, body, edit.condition);
    await (editing ? put() : create(name, put));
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
      {editing && roles[EVERY_APP] !== "admin" && <LastAdministrator name={editing} users={users} />}
    </Dialog>
  );
}

export function DeleteUserDialog({ user, onClose }: { user: User } & Closable) {
  const { name } = user;
  const [users, me] = [useUsers(), use(MeContext)];
  const run = async (): Promise<string> => {
    await send(
      "delete",
      "/users/{name}",
      { name },
      undefined,
      ifUnchanged(users.find((it) => it.name === name) ?? user),
    );
    return t("Deleted {name}.", { name });
  };
  return (
    <Dialog title={t("Delete {name}?", { name })} action={{ text: t("Delete"), danger: true, run }} onClose={onClose}>
      <p>{t("They are logged out, and cannot log in again.")}</p>
      {me.is_user && me.name === name && <Note tone="warning">{t("This is you.")}</Note>}
      <LastAdministrator name={name} users={users} />
    </Dialog>
  );
}
