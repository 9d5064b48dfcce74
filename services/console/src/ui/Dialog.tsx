import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { ApiError } from "../api/client";
import { useChange } from "../api/hooks";
import { t } from "../text/t";
import { Button } from "./Button";
import { FieldErrors } from "./fields";
import { ErrorNote } from "./states";

export interface Closable {
  onClose(): void;
}

interface DialogProps extends Closable {
  title: string;
  /** The button that sends the form. The dialog closes once `run` succeeds, and otherwise shows why not. */
  action?: { text: string; danger?: boolean; run(): Promise<unknown> };
  children: ReactNode;
}

export function Dialog({ title, action, onClose, children }: DialogProps) {
  const [ref, id] = [useRef<HTMLDialogElement>(null), useId()];
  const change = useChange(async () => {
    await action?.run();
    onClose();
  });
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, [ref]);
  return (
    <dialog ref={ref} aria-labelledby={id} onCancel={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!change.isPending) change.mutate();
        }}
      >
        <h2 id={id}>{title}</h2>
        <FieldErrors value={change.error instanceof ApiError ? change.error.fields : []}>{children}</FieldErrors>
        <ErrorNote error={change.error} />
        <footer className="row">
          <Button onClick={onClose}>{action ? t("Cancel") : t("Close")}</Button>
          {action && (
            <Button type="submit" look={action.danger ? "danger" : "primary"} aria-busy={change.isPending}>
              {action.text}
            </Button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

type Maker = (onClose: () => void) => ReactNode;

/** Gives the open dialog, if any, and a function that opens one. A dialog may open its successor. */
export function useDialog(): [ReactNode, (make: Maker) => void] {
  const [open, setOpen] = useState<{ make: Maker }>();
  const close = (): void => setOpen((now) => (now === open ? undefined : now));
  return [open?.make(close), (make) => setOpen({ make })];
}
