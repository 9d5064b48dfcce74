import { useState } from "react";
import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { language } from "../../lib/preferences";
import { CHANNEL_KINDS } from "../../text/codes";
import { t } from "../../text/t";
import { nameProblem } from "../../ui/checks";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Check, Field, Input, ListInput, optionsOf, Select } from "../../ui/fields";
import { useCreation } from "../../ui/useCreation";
import { useEdit } from "../../ui/useEdit";

type Channel = Schema["Channel"];

const draftOf = (channel: Pick<Channel, "kind" | "default" | "to"> & Partial<Channel>) => ({
  kind: channel.kind,
  default: channel.default,
  from: channel.from ?? "",
  to: channel.to,
  every: channel.every ?? "",
  lang: channel.lang ?? "en",
  // No field edits it, but it shows that someone else has changed the URL.
  host: channel.host ?? "",
});

/** Edits the channel `editing`, or else adds one. */
export function ChannelDialog({ editing, onClose }: { editing?: string } & Closable) {
  const channels = useGet("/channels", {}).data?.items ?? [];
  const stored = channels.find((channel) => channel.name === editing);
  const edit = useEdit<Channel, ReturnType<typeof draftOf>>({
    latest: stored,
    draftOf,
    blank: draftOf({ kind: "webhook", default: channels.length === 0, to: [], lang: language.get() }),
  });
  const { draft } = edit;
  const { kind } = draft;
  const set = (changes: Partial<typeof draft>): void => edit.setDraft({ ...draft, ...changes });
  const [name, setName] = useState(editing ?? "");
  const [url, setUrl] = useState("");
  const [secret, setSecret] = useState("");
  const [dropsSecret, setDropsSecret] = useState(false);
  const { create, byOthers } = useCreation();

  const takesSecret = ["webhook", "dingtalk", "feishu", "email"].includes(kind);
  const mayKeepUrl = stored?.kind === kind;
  // A signing key is never sent, so it stays. A password would be, so it does not follow to another server.
  const keepsSecret = stored?.has_secret && mayKeepUrl && (kind !== "email" || !url);
  const hasOldSecret = takesSecret && stored?.has_secret && !secret;
  const losesSecret = hasOldSecret && !keepsSecret;
  const run = async (): Promise<string> => {
    const body = {
      kind,
      url: url || undefined,
      secret: (takesSecret && secret) || undefined,
      remove_secret: (hasOldSecret && dropsSecret) || undefined,
      ...(kind === "email" && { from: draft.from.trim(), to: draft.to }),
      ...(kind === "ping" ? { every: draft.every || undefined } : { lang: draft.lang, default: draft.default }),
    };
    const put = () => send("put", "/channels/{name}", { name }, body, edit.condition);
    await (editing ? put() : create(name, put));
    return t("Saved {name}.", { name });
  };
  const urlHint =
    kind === "email"
      ? t("smtps://USER@HOST, smtp://USER@HOST:587?tls=required, or smtp://HOST?tls=none.")
      : kind === "ping" &&
        t("It is fetched regularly while scheduling is healthy, so that an outside monitor notices silence.");
  return (
    <Dialog
      title={editing ? t("Edit {name}", { name }) : t("New channel")}
      action={{ text: t("Save"), run }}
      edit={edit}
      onClose={onClose}
    >
      <div className="fields">
        <Field label={t("Name")} name="name">
          <Input
            required
            disabled={Boolean(editing)}
            value={name}
            problem={nameProblem(name, byOthers(channels.map((channel) => channel.name)))}
            onChange={(name) => setName(name.trim())}
          />
        </Field>
        <Field label={t("Kind")} name="kind">
          <Select
            options={optionsOf(CHANNEL_KINDS)}
            value={kind}
            onChange={(to) => set({ kind: to as Channel["kind"] })}
          />
        </Field>
      </div>
      <Field label="URL" name="url" hint={urlHint}>
        <Input
          required={!mayKeepUrl}
          placeholder={mayKeepUrl ? t("Unchanged") : undefined}
          value={url}
          onChange={(url) => setUrl(url.trim())}
        />
      </Field>
      {takesSecret && (
        <Field label={kind === "email" ? t("Password") : t("Signing key")} name="secret">
          <Input
            type="password"
            autoComplete="new-password"
            placeholder={losesSecret || dropsSecret ? undefined : stored?.has_secret ? t("Unchanged") : t("Optional")}
            value={secret}
            problem={losesSecret && !dropsSecret && t("A new URL needs the secret again.")}
            onChange={setSecret}
          />
        </Field>
      )}
      {hasOldSecret && (
        <Check checked={dropsSecret} onChange={setDropsSecret}>
          {t("Remove the stored secret")}
        </Check>
      )}
      <p className="hint">{t("The URL and the secret are never shown again.")}</p>
      {kind === "email" && (
        <>
          <Field label={t("Sender")} name="from">
            <Input required value={draft.from} onChange={(from) => set({ from })} />
          </Field>
          <Field label={t("Recipients")} name="to" hint={t("Such as ops@example.com, Ann Lee <ann@example.com>.")}>
            <ListInput required value={draft.to} onChange={(to) => set({ to })} />
          </Field>
        </>
      )}
      {kind === "ping" ? (
        <Field label={t("Period")} name="every">
          <Input placeholder="1m" value={draft.every} onChange={(every) => set({ every })} />
        </Field>
      ) : (
        <>
          <Field label={t("Language of its messages")} name="lang">
            <Select
              options={[
                ["en", "English"],
                ["zh", "中文"],
              ]}
              value={draft.lang}
              onChange={(lang) => set({ lang: lang as Schema["Lang"] })}
            />
          </Field>
          <Check checked={draft.default} onChange={(on) => set({ default: on })}>
            {t("Default: it hears of all apps and jobs that name no channel")}
          </Check>
        </>
      )}
    </Dialog>
  );
}
