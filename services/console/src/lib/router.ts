import { useEffect } from "react";
import { t } from "../text/t";
import { store, useStore } from "./store";

export type Query = Record<string, string | number | boolean | null | undefined>;

const hash = store(location.hash);
let hasUnsavedWork = false;

addEventListener("hashchange", () => {
  if (hasUnsavedWork && !confirm(t("Leave without saving your changes?"))) history.pushState(null, "", hash.get());
  else hash.set(location.hash);
});
addEventListener("beforeunload", (event) => hasUnsavedWork && event.preventDefault());

export function useLeaveWarning(isUnsaved: boolean): void {
  useEffect(() => {
    hasUnsavedWork = isUnsaved;
    return () => {
      hasUnsavedWork = false;
    };
  }, [isUnsaved]);
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}

export const link = (path: string, query: Query = {}): string => withQuery(`#${path}`, query);
export const jobLink = (key: string, rest = ""): string => `#/jobs/${key}${rest}`;
export const runLink = (id: string): string => `#/runs/${id}`;

export function go(address: string, how: "pushState" | "replaceState" = "pushState"): void {
  history[how](null, "", address);
  hash.set(location.hash);
}

function parse(address: string): { path: string; query: Record<string, string | undefined> } {
  const [path, ...query] = address.slice(1).split("?");
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export const useLocation = (): ReturnType<typeof parse> => parse(useStore(hash));

/** Changes the page's filters. A list goes back to its first page unless `cursor` is among them. */
export function setQuery(changes: Query): void {
  const { path, query } = parse(hash.get());
  go(link(path, { ...query, cursor: undefined, ...changes }), "replaceState");
}
