import { useEffect } from "react";
import { navigate, useLocationProperty } from "wouter/use-browser-location";

export type Query = Record<string, string | number | boolean | null | undefined>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}

export const link = (path: string, query: Query = {}): string => withQuery(`#${path}`, query);
export const jobLink = (key: string, rest = ""): string => `#/jobs/${key}${rest}`;
export const runLink = (id: string): string => `#/runs/${id}`;
export const taskLink = (job: string, task: string, cursor?: string): string =>
  link(`/jobs/${job}`, { tab: "tasks", task, cursor });
export const go = navigate;

function parse(hash: string): { path: string; query: Record<string, string | undefined> } {
  const [path, ...query] = hash.slice(1).split("?");
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export const useHash = (): string => useLocationProperty(() => location.hash);

/** wouter's hash hook puts the query before the `#`. Ours is after it, so a login link's token is in no request line. */
export const useLocation = (): ReturnType<typeof parse> => parse(useHash());

/** Changes the page's filters. A list goes back to its first page unless `cursor` is among them. */
export function setQuery(changes: Query): void {
  const { path, query } = parse(location.hash);
  go(link(path, { ...query, cursor: undefined, ...changes }), { replace: true, state: history.state });
}

let unsaved: { hash: string; question: string } | undefined;

// Added before wouter's listeners, so that the address is back before any page sees the change.
addEventListener("popstate", () => {
  if (unsaved && location.hash !== unsaved.hash && !confirm(unsaved.question)) go(unsaved.hash);
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

export function useLeaveWarning(isUnsaved: boolean, question: string): void {
  useEffect(() => {
    unsaved = isUnsaved ? { hash: location.hash, question } : undefined;
    return () => {
      unsaved = undefined;
    };
  });
}
