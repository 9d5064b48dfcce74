import { createContext, type ReactNode, use } from "react";
import { type Draft, read, write } from "../../lib/draft";
import { t, type Words, word } from "../../text/t";
import { FieldErrors, type Problem } from "../../ui/complaints";
import { Field, Input, optionsOf, Select, TextArea } from "../../ui/fields";
import { TimeInput } from "../../ui/TimeInput";
import { DEFAULTS } from "./draft";

export const DraftContext = createContext<[Draft, (change: (draft: Draft) => Draft) => void]>([{}, () => {}]);

/** Set where the draft is one step: its job, and what the API puts before the names of its fields. */
export const StepScope = createContext<{ job?: Draft; prefix: string }>({ prefix: "" });

export function useDraft() {
  const [draft, update] = use(DraftContext);
  const { prefix } = use(StepScope);
  return {
    draft,
    /** As the API's errors name the field. */
    path: (name: string): string => prefix + name,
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
  /** A phone's number pad has no minus, so `signed` is a number without it. */
  kind?: "number" | "signed" | "time" | "lines" | "mono";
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
  const { text, set, path } = useDraft();
  const { job } = use(StepScope);
  const usual = (job?.[name] ?? DEFAULTS[name])?.toString();
  // A step that names the job's present choice keeps it when the job's changes, so that is not the same as none.
  const inherits = job && choices && usual && t("As the job has it: {value}", { value: word(choices, usual) });
  const onChange = (typed: string): void => {
    if ((!typed && !stays) || (choices && !inherits && typed === usual)) set(name, undefined);
    else
      set(name, (kind === "number" || kind === "signed") && /^-?\d{1,15}$/.test(typed.trim()) ? Number(typed) : typed);
  };
  const common = {
    value: text(name),
    onChange,
    disabled,
    ...((placeholder ?? usual) && { placeholder: placeholder ?? usual }),
  };
  return (
    <Field label={label} name={path(name)} hint={hint}>
      {inherits ? (
        <Select value={text(name)} onChange={onChange} options={[["", inherits], ...optionsOf(choices)]} />
      ) : choices ? (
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
  const { draft, path } = useDraft();
  const set = names.filter((name) => read(draft, name) !== undefined);
  const isWrong = use(FieldErrors).some(({ field }) => names.some((name) => field.startsWith(path(name))));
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
