import { useState } from "react";
import { type Schema, send } from "../../api/client";
import { t } from "../../text/t";
import { Copyable } from "../../ui/Copyable";
import { nameProblem } from "../../ui/checks";
import { refusal } from "../../ui/complaints";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { Note } from "../../ui/states";
import { useCreation } from "../../ui/useCreation";
import { Grants, type Roles } from "./Grants";

export function TokenDialog({ onCreate, onClose }: { onCreate(token: Schema["Token"]): void } & Closable) {
  const [name, setName] = useState("");
  const [expiresIn, setExpiresIn] = useState("");
  const [roles, setRoles] = useState<Roles>({});
  const { create } = useCreation();
  const run = async (): Promise<undefined> => {
    const post = () => send("post", "/tokens", {}, { name, roles, expires_in: expiresIn.trim() || undefined });
    const recover = (): never => {
      throw refusal("name", t("Your try that got no answer made this token. It cannot be shown: revoke it first."));
    };
    onCreate(await create(name, post, recover));
  };
  return (
    <Dialog title={t("New token")} action={{ text: t("Create"), run }} onClose={onClose}>
      <div className="fields">
        <Field label={t("Name")} name="name">
          <Input required value={name} problem={nameProblem(name)} onChange={(name) => setName(name.trim())} />
        </Field>
        <Field label={t("Expires after")} name="expires_in" hint={t("Such as 90d.")}>
          <Input placeholder={t("As long as allowed")} value={expiresIn} onChange={setExpiresIn} />
        </Field>
      </div>
      <Grants roles={roles} onChange={setRoles} />
    </Dialog>
  );
}

export function NewTokenDialog({ token, onClose }: { token: Schema["Token"] } & Closable) {
  const [isCopied, setCopied] = useState(false);
  return (
    <Dialog title={token.name} isPrecious={!isCopied} onClose={onClose}>
      <Note tone="warning">{t("Copy the token now. It is never shown again.")}</Note>
      {token.warnings?.map((warning) => (
        <Note key={warning} tone="warning">
          {warning}
        </Note>
      ))}
      <Copyable label={t("Token")} value={token.token ?? ""} onCopy={() => setCopied(true)} />
    </Dialog>
  );
}

export function RevokeDialog({ name, onClose }: { name: string } & Closable) {
  const run = async (): Promise<string> => {
    await send("delete", "/tokens/{name}", { name });
    return t("Revoked {name}.", { name });
  };
  return (
    <Dialog title={t("Revoke {name}?", { name })} action={{ text: t("Revoke"), danger: true, run }} onClose={onClose}>
      <p>{t("Programs that use this token will be refused.")}</p>
    </Dialog>
  );
}
