import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useRef } from "react";
import { ApiError, hasCode } from "../api/client";
import { ERRORS } from "../text/codes";
import { isChinese, t, word } from "../text/t";
import { Icon, type IconName } from "./Icon";
import { toast } from "./Toasts";

interface NoteProps {
  tone: "info" | "warning" | "error" | "succeeded";
  children: ReactNode;
}

export function Note({ tone, children }: NoteProps) {
  return (
    <div className={`note tone-${tone}`} role={tone === "error" ? "alert" : undefined}>
      <Icon name={tone} />
      <div>{children}</div>
    </div>
  );
}

function headline(error: Error): string {
  const stop = isChinese() ? ["。", "："] : [".", ":"];
  return word(ERRORS, error instanceof ApiError ? error.code : "console") + stop[error.message ? 1 : 0];
}

export const errorText = (error: Error): string => `${headline(error)} ${error.message}`.trim();
export const toastError = (error: Error): void => toast(errorText(error), "error");

/** Says what happened in the reader's language, with the server's English detail beside it. */
export function ErrorNote({ error }: { error: Error | null }) {
  if (!error) return null;
  return (
    <Note tone="error">
      <strong>{headline(error)}</strong> <span lang="en">{error.message}</span>
    </Note>
  );
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div className="loading" role="progressbar" aria-label={t("Loading…")}>
      <i />
      <i />
      <i />
    </div>
  );
}

/** Shows the latest answer, also while it cannot be renewed. A lost connection has its own banner. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children(data: T): ReactNode }) {
  const error = useLastError(query);
  if (query.data === undefined) return error ? <ErrorNote error={error} /> : <Loading />;
  return (
    <>
      {!hasCode(error, "unreachable") && <ErrorNote error={error} />}
      {children(query.data)}
    </>
  );
}

/** A query that has no data forgets its error during each poll, which would make the page flicker. */
export function useLastError(query: UseQueryResult<unknown>): Error | null {
  const last = useRef<Error | null>(null);
  if (!query.isPending || query.errorUpdateCount === 0) last.current = query.error;
  return last.current;
}
