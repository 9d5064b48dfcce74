import { createContext, type ReactNode, use } from "react";
import type { Words } from "../../text/t";
import { Field, FieldErrors, Input, optionsOf, Select, TextArea, TimeInput } from "../../ui/fields";
import { DEFAULTS, type Draft, read, write } from "./draft";

export const DraftContext = createContext<[Draft, (change: (draft: Draft) => Draft) => void]>([{}, () => {}]);

export function useDraft() {
  const [draft, update] = use(DraftContext);
  return {
    draft,
    text: (path: string): string => String(read(draft, path) ?? ""),
    list: (path: string): string[] => [read(draft, path) ?? []].flat().map(String),
    set: (path: string, value: unknown): void => update((draft) => write(draft, path, value)),
  };
}

interface SettingProps {
  name: string;
  label: string;
  hint?: ReactNode;
  placeholder?: string;
  kind?: "number" | "time" | "lines" | "mono";
  choices?: Words;
  offers?: string[];
  /** Keeps the field in the draft while it is empty, where its presence is itself a choice. */
  stays?: boolean;
  disabled?: boolean;
}

/** The field for one path of the draft. */
export function Setting({ name, label, hint, placeholder, kind, choices, offers, stays, disabled }: SettingProps) {
  const { text, set } = useDraft();
  const usual = DEFAULTS[name]?.toString();
  const onChange = (typed: string): void => {
    if ((!typed && !stays) || (choices && typed === usual)) set(name, undefined);
    else set(name, kind === "number" && /^\d{1,15}$/.test(typed.trim()) ? Number(typed) : typed);
  };
  const common = { value: text(name), onChange, disabled, placeholder: placeholder ?? usual };
  return (
    <Field label={label} name={name} hint={hint}>
      {choices ? (
        <Select value={text(name) || usual} onChange={onChange} options={optionsOf(choices)} />
      ) : kind === "time" ? (
        <TimeInput {...common} />
      ) : kind === "lines" ? (
        <TextArea {...common} className={name === "params" ? "mono" : undefined} />
      ) : (
        <Input {...common} offers={offers} className={kind} inputMode={kind === "number" ? "numeric" : undefined} />
      )}
    </Field>
  );
}

/** Rarely used settings. It says how many are set, and opens when one of them is wrong. */
export function Fold({ title, names, children }: { title: string; names: string[]; children: ReactNode }) {
  const { draft } = useDraft();
  const set = names.filter((name) => read(draft, name) !== undefined);
  const isWrong = use(FieldErrors).some(({ field }) => names.some((name) => field.startsWith(name)));
  return (
    <details
      className="fold"
      ref={(details) => {
        if (details && isWrong) details.open = true;
      }}
    >
      <summary>
        {title} {set.length > 0 && <span className="badge tone-info">{set.length}</span>}
      </summary>
      <div className="padded">{children}</div>
    </details>
  );
}
