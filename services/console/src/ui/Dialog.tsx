import { Fragment, type ReactNode, useEffect, useId, useLayoutEffect, useRef, useState } from "react";
import { t } from "../text/t";
import { Button } from "./Button";
import { Conflict } from "./Conflict";
import { Form, Refusal } from "./Form";
import { Note } from "./states";
import { type Change, useAction } from "./useAction";
import type { Edit } from "./useEdit";

export interface Closable {
  onClose(): void;
}

interface DialogProps extends Closable {
  title: string;
  /** The button that sends the form. The dialog closes once `run` succeeds, and otherwise shows why not. */
  action?: { text: string; danger?: boolean; disabled?: boolean; run: Change };
  /** Names the button that closes it, where "Cancel" could be taken for the action. */
  dismiss?: string;
  /** The record being edited. It cannot be saved over someone else's change, or once it is deleted. */
  edit?: Pick<Edit<unknown>, "conflict" | "isDeleted" | "resolve" | "round">;
  /** Only its button closes it, since what it shows cannot be had again. */
  isPrecious?: boolean;
  children: ReactNode;
}

export function Dialog({ title, action, dismiss, edit, isPrecious, onClose, children }: DialogProps) {
  const [ref, id] = [useRef<HTMLDialogElement>(null), useId()];
  const saving = useAction(
    async () => {
      const outcome = await action?.run();
      onClose();
      return outcome;
    },
    { showsError: true },
  );
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    // The focus starts where a second Enter sends nothing.
    (dialog?.querySelector<HTMLElement>('input[data-problem][value=""]') ?? dialog)?.focus();
    return () => dialog?.close();
  }, [ref]);

  const isHeld = saving.isPending || isPrecious;
  useEffect(() => {
    // A browser lets a page refuse `cancel` only once, so the key itself is stopped.
    const stop = (event: KeyboardEvent): void => {
      if (isHeld && event.key === "Escape") event.preventDefault();
    };
    addEventListener("keydown", stop);
    return () => removeEventListener("keydown", stop);
  }, [isHeld]);

  const conflict = saving.isPending ? undefined : edit?.conflict;
  const isBlocked = Boolean(!action || action.disabled || conflict || edit?.isDeleted);
  return (
    <dialog
      ref={ref}
      tabIndex={-1}
      aria-labelledby={id}
      onCancel={(event) => (isHeld && event.cancelable ? event.preventDefault() : onClose())}
    >
      <Form error={saving.error} onSubmit={() => isBlocked || saving.start()}>
        <h2 id={id}>{title}</h2>
        <Fragment key={edit?.round}>{children}</Fragment>
        <footer className="stack">
          {edit?.isDeleted ? (
            <Note tone="error">{t("Someone has deleted this while you were editing it.")}</Note>
          ) : conflict ? (
            <Conflict
              conflict={conflict}
              onResolve={(keepMine) => {
                edit?.resolve(keepMine);
                saving.reset();
              }}
            />
          ) : (
            <Refusal error={saving.error} />
          )}
          <div className="row">
            <Button once disabled={saving.isPending} onClick={onClose}>
              {dismiss ?? (action ? t("Cancel") : t("Close"))}
            </Button>
            {action && (
              <Button
                once
                type="submit"
                look={action.danger ? "danger" : "primary"}
                disabled={isBlocked}
                busy={saving.isPending}
              >
                {action.text}
              </Button>
            )}
          </div>
        </footer>
      </Form>
    </dialog>
  );
}

type Maker = (onClose: () => void) => ReactNode;
export type Opener = (make: Maker) => void;

/** Gives the open dialog, if any, and a function that opens one. A dialog may open its successor. */
export function useDialog(): [ReactNode, Opener] {
  const [open, setOpen] = useState<{ make: Maker }>();
  const close = (): void => setOpen((now) => (now === open ? undefined : now));
  return [open?.make(close), (make) => setOpen({ make })];
}
