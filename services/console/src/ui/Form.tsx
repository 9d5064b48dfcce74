import { type ReactNode, use, useEffect, useLayoutEffect, useRef, useState } from "react";
import { ApiError } from "../api/client";
import { fieldName } from "../text/fields";
import { t } from "../text/t";
import { ComplaintText, concerns, FieldErrors, ShowsProblems } from "./complaints";
import { ErrorNote, Note } from "./states";

function reveal(control: HTMLElement | null | undefined): void {
  const fold = control?.closest("details");
  if (fold) fold.open = true;
  (control?.querySelector<HTMLElement>("input, button") ?? control)?.focus();
}

interface Props {
  className?: string;
  /** Called only if no control has a problem. */
  onSubmit(): void;
  /** Why the last try failed. */
  error?: Error | null;
  children: ReactNode;
}

/** Sends what its controls show, or says at the first wrong one what is wrong, and goes there. */
export function Form({ className, onSubmit, error, children }: Props) {
  const form = useRef<HTMLFormElement>(null);
  const [showsProblems, setShowsProblems] = useState(false);
  // A complaint goes once its field has been changed.
  const [edited, setEdited] = useState<string[]>([]);
  const fields = error instanceof ApiError ? error.fields : [];
  useEffect(() => {
    if (error) reveal(form.current?.querySelector<HTMLElement>('[aria-invalid="true"]'));
  }, [error]);
  return (
    <form
      ref={form}
      className={className}
      noValidate
      onChange={({ target }) => {
        const name = (target as Element).closest<HTMLElement>("[data-field]")?.dataset.field;
        if (name && fields.length > 0 && !edited.includes(name)) setEdited([...edited, name]);
      }}
      onSubmit={(event) => {
        event.preventDefault();
        const wrong = event.currentTarget.querySelector<HTMLElement>("[data-problem]");
        setShowsProblems(Boolean(wrong));
        if (wrong) return reveal(wrong);
        setEdited([]);
        onSubmit();
      }}
    >
      <ShowsProblems value={showsProblems}>
        <FieldErrors value={fields.filter((it) => !edited.some((name) => concerns(it, name)))}>{children}</FieldErrors>
      </ShowsProblems>
    </form>
  );
}

/** Why a form was refused. It lists the complaints that no field shows. */
export function Refusal({ error }: { error: Error | null }) {
  const complaints = use(FieldErrors);
  const note = useRef<HTMLDivElement>(null);
  const [placed, setPlaced] = useState("");
  useLayoutEffect(() => {
    const shown = note.current?.closest("form")?.querySelectorAll<HTMLElement>("[data-complaint]") ?? [];
    setPlaced([...shown].map(({ dataset }) => dataset.complaint).join("\n"));
  });
  if (!(error instanceof ApiError && error.fields.length > 0)) return <ErrorNote error={error} />;
  if (complaints.length === 0) return null;
  const others = complaints.filter(({ field }) => !placed.split("\n").includes(field));
  return (
    <div ref={note}>
      <Note tone="error">
        <strong>{t("Nothing was saved. Check what you entered.")}</strong>
        {others.map(({ field, message }) => (
          <p key={field + message}>
            <strong title={field}>{fieldName(field)}</strong> <ComplaintText message={message} />
          </p>
        ))}
      </Note>
    </div>
  );
}
