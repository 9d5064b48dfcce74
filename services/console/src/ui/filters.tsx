import { useEffect, useRef, useState } from "react";
import { SLOWLY, useGet } from "../api/hooks";
import { type Query, setQuery, useLocation } from "../lib/router";
import { t } from "../text/t";
import { Button } from "./Button";
import { Input, type Options, Select } from "./fields";
import { Icon } from "./Icon";
import { isTime, TimeInput } from "./TimeInput";

export function useAppNames(): string[] {
  return useGet("/apps", {}, SLOWLY).data?.items.map((app) => app.name) ?? [];
}

/** These filters keep their value in the address, under `name`. */
export function SelectFilter({ name, label, options }: { name: string; label: string; options: Options }) {
  const value = useLocation().query[name];
  return <Select aria-label={label} value={value} options={options} onChange={(to) => setQuery({ [name]: to })} />;
}

export function AppFilter() {
  const options: Options = useAppNames().map((app) => [app, app]);
  return <SelectFilter name="app" label={t("App")} options={[["", t("All apps")], ...options]} />;
}

export function TagFilter() {
  return <TextFilter name="tag" label={t("Tag")} />;
}

export function TextFilter({ name, label }: { name: string; label: string }) {
  const value = useLocation().query[name] ?? "";
  const [typed, setTyped] = useState(value);
  const timer = useRef(0);
  useEffect(() => {
    setTyped((typed) => (typed.trim() === value ? typed : value));
    return () => clearTimeout(timer.current);
  }, [value]);
  const change = (text: string): void => {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setQuery({ [name]: text.trim() }), 200);
  };
  return <Search label={label} value={typed} onChange={change} />;
}

/** A filter that a link sets. It is shown only while it is set, as a button that removes it. */
export function LinkedFilter({ name, label }: { name: string; label: string }) {
  const value = useLocation().query[name];
  if (!value) return null;
  return (
    <Button icon="close" title={t("Remove this filter")} onClick={() => setQuery({ [name]: null })}>
      <span className="muted">{label}</span> <span className="clip">{value}</span>
    </Button>
  );
}

/** Text that is no time is marked as wrong, and leaves the filter as it was. `also` is set together with a time. */
export function TimeFilter({ name, label, also }: { name: string; label: string; also?: Query }) {
  const value = useLocation().query[name] ?? "";
  const [wrong, setWrong] = useState<{ text: string; inPlaceOf: string }>();
  if (wrong && wrong.inPlaceOf !== value) setWrong(undefined);
  const change = (text: string): void => {
    const isValid = !text || isTime(text);
    setWrong(isValid ? undefined : { text, inPlaceOf: value });
    if (isValid) setQuery({ [name]: text, ...also });
  };
  return <TimeInput aria-label={label} placeholder={label} value={wrong?.text ?? value} onChange={change} />;
}

export function Search({ label, value, onChange }: { label: string; value: string; onChange(text: string): void }) {
  return (
    <span className="search">
      <Icon name="search" />
      <Input type="search" aria-label={label} placeholder={label} value={value} onChange={onChange} />
    </span>
  );
}
