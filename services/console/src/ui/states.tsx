import type { UseQueryResult } from "@tanstack/react-query";
import { createContext, type ReactNode, useRef } from "react";
import { ApiError, hasCode } from "../api/client";
import { ERRORS } from "../text/codes";
import { isChinese, langOf, t, word } from "../text/t";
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

/** That of a stale revision speaks of HTTP headers. */
const detail = (error: Error): string => (hasCode(error, "revision_mismatch") ? "" : error.message);

function headline(error: Error): string {
  const stop = isChinese() ? ["。", "："] : [".", ":"];
  return word(ERRORS, error instanceof ApiError ? error.code : "console") + stop[detail(error) ? 1 : 0];
}

export const errorText = (error: Error): string => `${headline(error)} ${detail(error)}`.trim();
export const toastError = (error: Error): void => toast(errorText(error), "error");

/** Says what happened in the reader's language, with the server's detail beside it. */
export function ErrorNote({ error }: { error: Error | null }) {
  if (!error) return null;
  return (
    <Note tone="error">
      <strong>{headline(error)}</strong> <span lang={langOf(detail(error))}>{detail(error)}</span>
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

/** True while the answer for earlier parameters stands in for one that is on its way. */
export const IsStandIn = createContext(false);

/** Shows the latest answer, also while it cannot be renewed. A lost connection has its own banner. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children(data: T): ReactNode }) {
  const error = useLastError(query);
  if (query.data === undefined) return error ? <ErrorNote error={error} /> : <Loading />;
  return (
    <>
      {!hasCode(error, "unreachable") && <ErrorNote error={error} />}
      <IsStandIn value={query.isPlaceholderData}>{children(query.data)}</IsStandIn>
    </>
  );
}

/** A query that has no data forgets its error during each poll, which would make the page flicker. */
export function useLastError(query: UseQueryResult<unknown>): Error | null {
  const last = useRef<Error | null>(null);
  if (!query.isPending || query.errorUpdateCount === 0) last.current = query.error;
  return last.current;
}
