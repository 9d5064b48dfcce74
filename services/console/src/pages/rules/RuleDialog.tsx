import { type ComponentProps, type ReactNode, useState } from "react";
import { ifUnchanged, type Revised, type Schema, send } from "../../api/client";
import { t } from "../../text/t";
import { nameProblem } from "../../ui/checks";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";
import { useCreation } from "../../ui/useCreation";

export interface Editing<Rule> extends Closable {
  /** The name of the stored one. Without it, a new one is made. */
  editing?: string;
  /** As it is now, unless it has been deleted. */
  latest?: Rule;
}

interface Props extends Editing<Revised> {
  kind: Schema["RuleKind"];
  newTitle: string;
  edit: ComponentProps<typeof Dialog>["edit"];
  body: Schema["Calendar" | "Pool" | "Blackout"];
  onCreated?(name: string): void;
  children: ReactNode;
}

/** Names and saves a calendar, a pool or a blackout. */
export function RuleDialog({ kind, newTitle, editing, latest, edit, body, onCreated, onClose, children }: Props) {
  const [name, setName] = useState(editing ?? "");
  const { create } = useCreation();
  const run = async (): Promise<string> => {
    const put = () => send("put", `/${kind}s/{name}`, { name }, body, ifUnchanged(latest));
    await (editing ? put() : create(name, put).then(() => onCreated?.(name)));
    return t("Saved {name}.", { name });
  };
  return (
    <Dialog
      title={editing ? t("Edit {name}", { name }) : newTitle}
      action={{ text: t("Save"), run }}
      edit={edit}
      onClose={onClose}
    >
      {!editing && (
        <Field label={t("Name")} name="name">
          <Input required value={name} problem={nameProblem(name)} onChange={(name) => setName(name.trim())} />
        </Field>
      )}
      {children}
    </Dialog>
  );
}
