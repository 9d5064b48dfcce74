import type { Schema } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { EVERY_APP } from "../../api/roles";
import { useNow } from "../../lib/hooks";
import { ROLES } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { Badge, Relative } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { actionsColumn, type Column, Table } from "../../ui/Table";
import { NewTokenDialog, RevokeDialog, TokenDialog } from "./tokenDialogs";
import { DeleteUserDialog, UserDialog } from "./userDialogs";

export function AccessPage() {
  return (
    <Page title={t("Users and tokens")}>
      <Users />
      <Tokens />
    </Page>
  );
}

const sharedColumns = (): Column<Pick<Schema["User"], "name" | "roles" | "created_at">>[] => [
  { head: t("Name"), look: "lead", cell: (it) => <strong>{it.name}</strong> },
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
  { head: t("Created"), look: "tight muted", cell: (it) => dateTime(it.created_at) },
];

function Users() {
  const users = useGet("/users", {}, SLOWLY);
  const [dialog, open] = useDialog();
  const edit = (name?: string): void => open((close) => <UserDialog editing={name} onClose={close} />);
  const remove = (user: Schema["User"]): void => open((close) => <DeleteUserDialog user={user} onClose={close} />);
  const actions = actionsColumn<Schema["User"]>((it) => (
    <>
      <Button look="quiet" icon="edit" label={t("Edit")} onClick={() => edit(it.name)} />
      <Button look="quiet" icon="trash" label={t("Delete")} onClick={() => remove(it)} />
    </>
  ));
  const empty = (
    <Empty icon="user" title={t("No users yet")}>
      {t("Add one for each person, so that the audit trail can name them.")}
    </Empty>
  );
  return (
    <Card
      title={t("Users")}
      actions={
        <Button look="primary" icon="plus" disabled={!users.data} onClick={() => edit()}>
          {t("New user")}
        </Button>
      }
      flush
    >
      <Loaded query={users}>
        {({ items }) => (
          <Table
            label={t("Users")}
            rows={items}
            keyOf={(it) => it.name}
            columns={[...sharedColumns(), actions]}
            empty={empty}
          />
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}

function Expiry({ at }: { at: string }) {
  return (
    <>
      {Date.parse(at) <= useNow() && <Badge tone="error">{t("Expired")}</Badge>} <Relative at={at} />
    </>
  );
}

function Tokens() {
  const tokens = useGet("/tokens", {}, SLOWLY);
  const [dialog, open] = useDialog();
  const show = (token: Schema["Token"]) => open((close) => <NewTokenDialog token={token} onClose={close} />);
  const create = () => open((close) => <TokenDialog onCreate={show} onClose={close} />);
  const revoke = (name: string): void => open((close) => <RevokeDialog name={name} onClose={close} />);
  const columns: Column<Schema["Token"]>[] = [
    ...sharedColumns(),
    {
      head: t("Expires"),
      look: "tight muted",
      cell: (it) => (it.expires_at ? <Expiry at={it.expires_at} /> : t("Never")),
    },
    actionsColumn((it) => <Button look="quiet" icon="trash" label={t("Revoke")} onClick={() => revoke(it.name)} />),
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
        {({ items }) => (
          <Table label={t("API tokens")} rows={items} keyOf={(it) => it.name} columns={columns} empty={empty} />
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}
