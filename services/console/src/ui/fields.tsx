import { type ComponentProps, createContext, type ReactNode, use, useId, useState } from "react";
import { readList } from "../lib/typed";
import { t, type Words, word } from "../text/t";
import { Complaints, concerns, FieldErrors, type Problem, useProblem } from "./complaints";

const Control = createContext<{ id?: string; "aria-describedby"?: string; "aria-invalid"?: boolean }>({});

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
    <div className="field" data-field={name}>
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

export type InputProps = Props<"input"> & { offers?: string[]; problem?: Problem };

export function Input({ value = "", onChange, offers, problem, ...rest }: InputProps) {
  const list = useId();
  const isMissing = rest.required && !(rest.type === "password" ? value : value.trim());
  const [marks, complaint] = useProblem(!rest.disabled && (isMissing ? t("Fill this in.") : problem));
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
        {...marks}
        {...rest}
      />
      {complaint}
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
  const [marks, complaint] = useProblem(rest.required && !value && t("Choose one."));
  return (
    <>
      <select value={value} onChange={(event) => onChange(event.target.value)} {...use(Control)} {...marks} {...rest}>
        {all.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
      {complaint}
    </>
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
export function Checks({ label, options, value, problem, onChange }: ChecksProps) {
  const [marks, complaint] = useProblem(problem);
  const all = new Map<string, string>([
    ...options,
    ...value.filter((it) => !options.some(([known]) => known === it)).map((it) => [it, it] as const),
  ]);
  const toggle = (option: string, on: boolean) =>
    onChange(on ? [...value, option] : value.filter((it) => it !== option));
  return (
    <fieldset className="row checks" aria-label={label} {...marks}>
      {[...all].map(([option, text]) => (
        <Check key={option} checked={value.includes(option)} onChange={(on) => toggle(option, on)}>
          {text}
        </Check>
      ))}
      {complaint}
    </fieldset>
  );
}

interface ChecksProps {
  label: string;
  options: Options;
  value: string[];
  problem?: Problem;
  onChange(value: string[]): void;
}

/** A list typed as one line. */
export function ListInput({ value, onChange, ...rest }: ListProps) {
  const [typed, setTyped] = useState("");
  const change = (text: string): void => {
    setTyped(text);
    onChange(readList(text));
  };
  return (
    <Input value={readList(typed).join() === value.join() ? typed : value.join(", ")} onChange={change} {...rest} />
  );
}

interface ListProps {
  value: string[];
  className?: string;
  placeholder?: string;
  required?: boolean;
  problem?: Problem;
  onChange(value: string[]): void;
}
