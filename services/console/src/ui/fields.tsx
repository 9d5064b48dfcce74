import { type ComponentProps, createContext, type ReactNode, use, useId, useState } from "react";
import type { Schema } from "../api/client";
import { dateTime, iso } from "../text/format";
import { isChinese, t, type Words, word } from "../text/t";

/** The server's complaints about the form. Each field shows those that name it. */
export const FieldErrors = createContext<Schema["FieldError"][]>([]);

const Control = createContext<{ id?: string; "aria-describedby"?: string; "aria-invalid"?: boolean }>({});

export const concerns = (error: Schema["FieldError"], name: string): boolean =>
  error.field === name || error.field.startsWith(`${name}[`);

export function Complaints({ name }: { name: string }) {
  return use(FieldErrors)
    .filter((error) => concerns(error, name))
    .map(({ field, message }) => (
      <div key={field + message} className="complaint">
        {isChinese() && `${t("This is not valid:")} `}
        <span lang="en">{message}</span>
      </div>
    ));
}

interface FieldProps {
  label: string;
  /** As the API's errors name it. */
  name?: string;
  hint?: ReactNode;
  children: ReactNode;
}

export function Field({ label, name = "?", hint, children }: FieldProps) {
  const id = useId();
  const isWrong = use(FieldErrors).some((error) => concerns(error, name));
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <Control value={{ id, "aria-describedby": `${id}-hint`, "aria-invalid": isWrong }}>{children}</Control>
      <div id={`${id}-hint`} className="hint">
        {isWrong ? <Complaints name={name} /> : hint}
      </div>
    </div>
  );
}

type Props<Tag extends "input" | "textarea" | "select"> = Omit<ComponentProps<Tag>, "value" | "onChange"> & {
  value: string | undefined;
  onChange(value: string): void;
};

export function Input({ value = "", onChange, offers, ...rest }: Props<"input"> & { offers?: string[] }) {
  const list = useId();
  return (
    <>
      <input
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        list={offers && list}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        {...use(Control)}
        {...rest}
      />
      {offers && (
        <datalist id={list}>
          {offers.map((offer) => (
            <option key={offer} value={offer} />
          ))}
        </datalist>
      )}
    </>
  );
}

export function TextArea({ value = "", onChange, ...rest }: Props<"textarea">) {
  const own = { value, rows: 2, spellCheck: false, ...use(Control) };
  return <textarea {...own} onChange={(event) => onChange(event.target.value)} {...rest} />;
}

export type Options = [value: string, text: string][];

export const optionsOf = (words: Words): Options => Object.keys(words).map((code) => [code, word(words, code)]);

export function Select({ value = "", onChange, options, ...rest }: Props<"select"> & { options: Options }) {
  const all: Options = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <select value={value} onChange={(event) => onChange(event.target.value)} {...use(Control)} {...rest}>
      {all.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Shows an RFC 3339 time in the viewer's zone. */
export function TimeInput({ value = "", onChange, ...rest }: Props<"input">) {
  // A half-typed year such as 0020 would not come back from a Date as it was typed.
  const [typed, setTyped] = useState({ value: "", text: "" });
  const isTime = !Number.isNaN(Date.parse(value));
  const text = typed.value === value ? typed.text : isTime ? dateTime(value).replace(" ", "T") : "";
  const change = (text: string): void => {
    const value = Number.isNaN(Date.parse(text)) ? "" : iso(text);
    setTyped({ value, text });
    onChange(value);
  };
  return (
    <Input
      type="datetime-local"
      className={text ? undefined : "blank"}
      step={1}
      max="9999-12-31T23:59:59"
      value={text}
      onChange={change}
      {...rest}
    />
  );
}

export function Check({ checked, onChange, children }: CheckProps) {
  return (
    <label className="check">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.target.checked)} />
      {children}
    </label>
  );
}

interface CheckProps {
  checked: boolean;
  onChange(checked: boolean): void;
  children: ReactNode;
}

/** Several of some options. What is chosen stays visible even if it is no longer among them. */
export function Checks({ label, options, value, onChange }: ChecksProps) {
  const all = new Map<string, string>([
    ...options,
    ...value.filter((it) => !options.some(([known]) => known === it)).map((it) => [it, it] as const),
  ]);
  const toggle = (option: string, on: boolean) =>
    onChange(on ? [...value, option] : value.filter((it) => it !== option));
  return (
    <fieldset className="row checks" aria-label={label}>
      {[...all].map(([option, text]) => (
        <Check key={option} checked={value.includes(option)} onChange={(on) => toggle(option, on)}>
          {text}
        </Check>
      ))}
    </fieldset>
  );
}

interface ChecksProps {
  label: string;
  options: Options;
  value: string[];
  onChange(value: string[]): void;
}

/** A list typed as one line. Full-width commas and semicolons part it too. */
export function ListInput({ value, onChange, ...rest }: ListProps) {
  const split = (text: string): string[] => text.split(/[\s,;，；、]+/).filter(Boolean);
  const [typed, setTyped] = useState("");
  const change = (text: string): void => {
    setTyped(text);
    onChange(split(text));
  };
  return <Input value={split(typed).join() === value.join() ? typed : value.join(", ")} onChange={change} {...rest} />;
}

interface ListProps {
  value: string[];
  placeholder?: string;
  onChange(value: string[]): void;
}
