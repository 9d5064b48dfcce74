import { useRef, useState } from "react";
import { t } from "../text/t";
import { Button } from "./Button";

interface Props {
  label: string;
  value: string;
  onCopy?(): void;
}

export function Copyable({ label, value, onCopy }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [isCopied, setCopied] = useState<boolean>();
  const copy = (): void => {
    input.current?.focus();
    input.current?.select();
    // `navigator.clipboard` is missing on pages that are served without TLS.
    const isDone = document.execCommand("copy");
    setCopied(isDone);
    if (isDone) onCopy?.();
  };
  return (
    <>
      <div className="row">
        <input
          ref={input}
          readOnly
          className="mono spring"
          aria-label={label}
          value={value}
          onFocus={({ target }) => target.select()}
        />
        <Button look="primary" icon="copy" onClick={copy}>
          {t("Copy")}
        </Button>
      </div>
      <p role="status">
        {isCopied !== undefined &&
          (isCopied ? t("Copied.") : t("The browser refused. Copy the selected text yourself."))}
      </p>
    </>
  );
}
