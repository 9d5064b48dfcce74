import type { ComponentProps } from "react";
import { Icon, type IconName } from "./Icon";

interface Look {
  icon?: IconName;
  look?: "primary" | "danger" | "quiet";
  /** Names a button that shows only its icon. */
  label?: string;
}

function dress({ look, label }: Look) {
  return { className: `button ${look ?? ""} ${label ? "square" : ""}`, title: label, "aria-label": label };
}

export interface ButtonProps extends Look, ComponentProps<"button"> {
  busy?: boolean;
  /** Ignores the second click of a double click, also one that began on what stood here before. */
  once?: boolean;
}

/** One that is disabled or busy ignores clicks, but keeps the focus. */
export function Button({ icon, look, label, busy, once, disabled, onClick, children, ...rest }: ButtonProps) {
  const isOff = disabled || busy;
  return (
    <button
      type="button"
      {...dress({ look, label })}
      aria-busy={busy}
      aria-disabled={isOff}
      onClick={(event) => (isOff || (once && event.detail > 1) ? event.preventDefault() : onClick?.(event))}
      {...rest}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function LinkButton({ icon, look, label, children, ...rest }: Look & ComponentProps<"a">) {
  return (
    <a {...dress({ look, label })} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </a>
  );
}

interface SegmentsProps<T> {
  label: string;
  value: T;
  options: [T, string][];
  onChange(value: T): void;
}

export function Segments<T extends string>({ label, value, options, onChange }: SegmentsProps<T>) {
  return (
    <fieldset className="segments" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
