import { useState } from "react";
import { ApiError, type Schema, send } from "../../api/client";
import { language } from "../../lib/preferences";
import { CHANNEL_KINDS } from "../../text/codes";
import { t } from "../../text/t";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Check, Field, Input, ListInput, optionsOf, Select } from "../../ui/fields";

interface Props extends Closable {
  channel?: Schema["Channel"];
  taken: string[];
}

/** Saving under a name that exists would replace what has it. */
export function refuseTaken(name: string, taken: string[]): void {
  if (taken.some((other) => other.toLowerCase() === name.toLowerCase()))
    throw new ApiError("invalid", "", 422, [{ field: "name", message: t("This name is taken.") }]);
}

export function ChannelDialog({ channel, taken, onClose }: Props) {
  const [form, setForm] = useState({
    name: channel?.name ?? "",
    kind: channel?.kind ?? "webhook",
    url: "",
    secret: "",
    from: channel?.from ?? "",
    every: channel?.every ?? "",
    lang: channel?.lang ?? language.get(),
  });
  const [to, setTo] = useState(channel?.to ?? []);
  const [isDefault, setDefault] = useState(channel?.default ?? taken.length === 0);
  const bind = (name: keyof typeof form) => ({
    value: form[name],
    onChange: (value: string) => setForm({ ...form, [name]: value }),
  });
  const { kind } = form;
  const hasSecret = ["webhook", "dingtalk", "feishu", "email"].includes(kind);
  const keepsAddress = channel?.kind === kind && !form.secret;
  const run = async (): Promise<void> => {
    const name = form.name.trim();
    if (!channel) refuseTaken(name, taken);
    await send(
      "put",
      "/channels/{name}",
      { name },
      {
        kind,
        url: form.url.trim() || undefined,
        secret: (hasSecret && form.secret) || undefined,
        ...(kind === "email" && { from: form.from.trim(), to }),
        ...(kind === "ping" ? { every: form.every || undefined } : { lang: form.lang, default: isDefault }),
      },
    );
  };
  const urlHint =
    kind === "email"
      ? t("smtps://USER@HOST, smtp://USER@HOST:587?tls=required, or smtp://HOST?tls=none.")
      : kind === "ping" &&
        t("It is fetched regularly while scheduling is healthy, so that an outside monitor notices silence.");
  const unchanged = keepsAddress && !form.url ? t("Unchanged") : undefined;
  return (
    <Dialog
      title={channel ? t("Edit {name}", { name: channel.name }) : t("New channel")}
      action={{ text: t("Save"), run }}
      onClose={onClose}
    >
      <div className="fields">
        <Field label={t("Name")} name="name">
          <Input required disabled={Boolean(channel)} {...bind("name")} />
        </Field>
        <Field label={t("Kind")} name="kind">
          <Select options={optionsOf(CHANNEL_KINDS)} {...bind("kind")} />
        </Field>
      </div>
      <Field label="URL" name="url" hint={urlHint}>
        <Input required={!keepsAddress} placeholder={unchanged} {...bind("url")} />
      </Field>
      {hasSecret && (
        <Field label={kind === "email" ? t("Password") : t("Signing key")} name="secret">
          <Input
            type="password"
            autoComplete="new-password"
            placeholder={(channel?.has_secret && unchanged) || t("Optional")}
            {...bind("secret")}
          />
        </Field>
      )}
      <p className="hint">{t("The URL and the secret are never shown again. To change either, enter both.")}</p>
      {kind === "email" && (
        <div className="fields">
          <Field label={t("Sender")} name="from">
            <Input required {...bind("from")} />
          </Field>
          <Field label={t("Recipients")} name="to">
            <ListInput value={to} onChange={setTo} />
          </Field>
        </div>
      )}
      {kind === "ping" ? (
        <Field label={t("Period")} name="every">
          <Input placeholder="1m" {...bind("every")} />
        </Field>
      ) : (
        <Field label={t("Language of its messages")} name="lang">
          <Select
            options={[
              ["en", "English"],
              ["zh", "中文"],
            ]}
            {...bind("lang")}
          />
        </Field>
      )}
      {kind !== "ping" && (
        <Check checked={isDefault} onChange={setDefault}>
          {t("Default: it hears of all apps and jobs that name no channel")}
        </Check>
      )}
    </Dialog>
  );
}
