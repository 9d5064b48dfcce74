import { createContext, type ReactNode, use } from "react";
import { type Draft, read, write } from "../../lib/draft";
import type { Words } from "../../text/t";
import { FieldErrors, type Problem } from "../../ui/complaints";
import { Field, Input, optionsOf, Select, TextArea } from "../../ui/fields";
import { TimeInput } from "../../ui/TimeInput";
import { DEFAULTS } from "./draft";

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
  /** It must be filled in, and stays in the draft while it is empty, since its presence is itself a choice. */
  stays?: boolean;
  disabled?: boolean;
  problem?: Problem;
}

/** The field for one path of the draft. */
export function Setting({
  name,
  label,
  hint,
  placeholder,
  kind,
  choices,
  offers,
  stays,
  disabled,
  problem,
}: SettingProps) {
  const { text, set } = useDraft();
  const usual = DEFAULTS[name]?.toString();
  const onChange = (typed: string): void => {
    if ((!typed && !stays) || (choices && typed === usual)) set(name, undefined);
    else set(name, kind === "number" && /^\d{1,15}$/.test(typed.trim()) ? Number(typed) : typed);
  };
  const common = {
    value: text(name),
    onChange,
    disabled,
    ...((placeholder ?? usual) && { placeholder: placeholder ?? usual }),
  };
  return (
    <Field label={label} name={name} hint={hint}>
      {choices ? (
        <Select value={text(name) || usual} onChange={onChange} options={optionsOf(choices)} />
      ) : kind === "time" ? (
        <TimeInput {...common} required={stays} />
      ) : kind === "lines" ? (
        <TextArea {...common} className={name === "params" ? "mono" : undefined} />
      ) : (
        <Input
          {...common}
          required={stays}
          problem={problem}
          offers={offers}
          className={kind}
          inputMode={kind === "number" ? "numeric" : undefined}
        />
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
