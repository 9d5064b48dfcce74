import { type Schema, send } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { EVERY_APP } from "../../api/roles";
import { ROLES } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { Dialog, useDialog } from "../../ui/Dialog";
import { Badge, Relative } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { NewTokenDialog, TokenDialog, UserDialog } from "./dialogs";

export function AccessPage() {
  return (
    <Page title={t("Users and tokens")}>
      <Users />
      <Tokens />
    </Page>
  );
}

const sharedColumns = (): Column<Schema["User"]>[] => [
  { head: t("Name"), look: "name", cell: (it) => <strong>{it.name}</strong> },
  {
    head: t("Roles"),
    look: "fill",
    cell: ({ roles }) => (
      <div className="chips">
        {Object.entries(roles).map(([app, role]) => (
          <Badge key={app} tone={role === "admin" ? "info" : "plain"}>
            {app === EVERY_APP ? t("All apps") : app} · {word(ROLES, role)}
          </Badge>
        ))}
      </div>
    ),
  },
  { head: t("Created"), look: "tight wide muted", cell: (it) => dateTime(it.created_at) },
];

function Users() {
  const users = useGet("/users", {}, SLOWLY);
  const [dialog, open] = useDialog();
  const taken = users.data?.items.map(({ name }) => name) ?? [];
  const edit = (user?: Schema["User"]) => open((close) => <UserDialog user={user} taken={taken} onClose={close} />);
  const confirmDelete = (name: string) => (close: () => void) => (
    <Dialog
      title={t("Delete {name}?", { name })}
      action={{ text: t("Delete"), danger: true, run: () => send("delete", "/users/{name}", { name }) }}
      onClose={close}
    >
      <p>{t("They are logged out, and cannot log in again.")}</p>
    </Dialog>
  );
  const actions: Column<Schema["User"]> = {
    head: <span className="unseen">{t("Actions")}</span>,
    look: "tight end",
    cell: (it) => (
      <>
        <Button look="quiet" icon="edit" label={t("Edit")} onClick={() => edit(it)} />
        <Button look="quiet" icon="trash" label={t("Delete")} onClick={() => open(confirmDelete(it.name))} />
      </>
    ),
  };
  const empty = (
    <Empty icon="user" title={t("No users yet")}>
      {t("Add one for each person, so that the audit trail can name them.")}
    </Empty>
  );
  return (
    <Card
      title={t("Users")}
      actions={
        <Button look="primary" icon="plus" onClick={() => edit()}>
          {t("New user")}
        </Button>
      }
      flush
    >
      <Loaded query={users}>
        {({ items }) => (
          <Table rows={items} keyOf={(it) => it.name} columns={[...sharedColumns(), actions]} empty={empty} />
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}

function Tokens() {
  const tokens = useGet("/tokens", {}, SLOWLY);
  const [dialog, open] = useDialog();
  const show = (token: Schema["Token"]) => open((close) => <NewTokenDialog token={token} onClose={close} />);
  const create = () => open((close) => <TokenDialog onCreate={show} onClose={close} />);
  const confirmRevoke = (name: string) => (close: () => void) => (
    <Dialog
      title={t("Revoke {name}?", { name })}
      action={{ text: t("Revoke"), danger: true, run: () => send("delete", "/tokens/{name}", { name }) }}
      onClose={close}
    >
      <p>{t("Programs that use this token will be refused.")}</p>
    </Dialog>
  );
  const columns: Column<Schema["Token"]>[] = [
    ...sharedColumns(),
    {
      head: t("Expires"),
      look: "tight wide muted",
      cell: (it) => (it.expires_at ? <Relative at={it.expires_at} /> : t("Never")),
    },
    {
      head: <span className="unseen">{t("Actions")}</span>,
      look: "tight end",
      cell: (it) => (
        <Button look="quiet" icon="trash" label={t("Revoke")} onClick={() => open(confirmRevoke(it.name))} />
      ),
    },
  ];
  const empty = (
    <Empty icon="audit" title={t("No tokens yet")}>
      {t("A token lets a program or the command line use the API, with roles of its own.")}
    </Empty>
  );
  return (
    <Card
      title={t("API tokens")}
      actions={
        <Button icon="plus" onClick={create}>
          {t("New token")}
        </Button>
      }
      flush
    >
      <Loaded query={tokens}>
        {({ items }) => <Table rows={items} keyOf={(it) => it.name} columns={columns} empty={empty} />}
      </Loaded>
      {dialog}
    </Card>
  );
}
