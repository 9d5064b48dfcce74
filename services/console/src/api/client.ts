import { readJson, writeJson } from "../lib/json";
import { language } from "../lib/preferences";
import { type Query, withQuery } from "../lib/router";
import { store } from "../lib/store";
import type { components, paths } from "./schema";

export type Schema = components["schemas"];
export type Job = Schema["JobView"];
export type Run = Schema["Run"];

type Routes = { [P in keyof paths as P extends `/api/v1${infer Rest}` ? Rest : never]: paths[P] };
type Method = "get" | "put" | "post" | "delete";
type Operation<P extends keyof Routes, M extends Method> = NonNullable<Routes[P][M]>;
type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : undefined;
type InPath<P> = P extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name, string | number> & InPath<Rest>
  : unknown;
type InQuery<O> = O extends { parameters: { query?: infer Q extends object } }
  ? [Q] extends [never]
    ? object
    : { [Name in keyof Q]?: Query[string] }
  : object;
type Body<O> = O extends { requestBody?: infer B } ? Json<NonNullable<B>> : never;

export type Path<M extends Method> = {
  [P in keyof Routes]: [Operation<P, M>] extends [never] ? never : P;
}[keyof Routes];
export type Params<P extends keyof Routes> = InPath<P> & InQuery<Operation<P, "get">>;
export type Answer<P extends keyof Routes, M extends Method> =
  Operation<P, M> extends { responses: infer R } ? Json<R[keyof R & (200 | 201 | 202 | 204)]> : never;

const PATIENCE_MS = 20_000;

/** A refusal by the admin, or with the code `unreachable` the lack of any answer from it. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    detail: string,
    readonly status = 0,
    readonly fields: Schema["FieldError"][] = [],
  ) {
    super(detail);
  }
}

export const hasCode = (error: unknown, code: string): boolean => error instanceof ApiError && error.code === code;

/** The admin answered, but cannot reach NATS. */
export const isUnavailable = (error: unknown): boolean => error instanceof ApiError && error.status === 503;

export const isConnected = store(true);
export const isLoggedOut = store(false);
/** Counts the changes that were stored, but that no admin had taken up when it answered. */
export const pendingChanges = store(0);

async function request(route: string, params: object, init: RequestInit): Promise<unknown> {
  const query: Query = { ...params };
  const path = route.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(query[name]);
    delete query[name];
    return encodeURIComponent(value);
  });
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(init.signal ? [init.signal] : [])]);
  const headers = { ...init.headers, "Accept-Language": language.get() };
  let response: Response;
  let answer: unknown;
  try {
    response = await fetch(withQuery(`api/v1${path}`, query), { ...init, headers, signal, cache: "no-store" });
    // A proxy's own error page is not JSON, and so counts as no answer.
    const text = await response.text();
    const read = route.includes("/steps/") ? readJson : JSON.parse;
    answer = text || !response.ok ? read(text) : undefined;
  } catch {
    init.signal?.throwIfAborted();
    isConnected.set(false);
    throw new ApiError("unreachable", "");
  }
  isConnected.set(true);
  if (response.status === 202) pendingChanges.set(pendingChanges.get() + 1);
  if (response.ok) return answer;
  const problem = answer as Schema["Problem"];
  if (problem.code === "unauthorized") isLoggedOut.set(true);
  throw new ApiError(problem.code, problem.detail, response.status, problem.errors);
}

/** Parameters that the route's path does not name go in the query. */
export function get<P extends Path<"get">>(route: P, params: Params<P>, signal?: AbortSignal) {
  return request(route, params as object, { signal }) as Promise<Answer<P, "get">>;
}

export function send<M extends Exclude<Method, "get">, P extends Path<M>>(
  method: M,
  route: P,
  params: InPath<P> & InQuery<Operation<P, M>>,
  body?: Body<Operation<P, M>>,
  headers: Record<string, string> = {},
) {
  return request(route, params as object, {
    method: method.toUpperCase(),
    body: writeJson(body),
    headers: { "Content-Type": "application/json", "X-Requested-With": "console", ...headers },
  }) as Promise<Answer<P, M>>;
}

export interface JobName {
  app: string;
  name: string;
}

export const keyOf = ({ app, name }: Partial<JobName>): string => `${app}/${name}`;

export function nameOf(key: string): JobName {
  const [app = "", name = ""] = key.split("/");
  return { app, name };
}

export interface Revised {
  revision: number;
}

/** Headers that make a change fail unless the record is as it was read, or is still absent. */
export const ifUnchanged = (record: Revised | undefined): Record<string, string> =>
  record ? { "If-Match": `"${record.revision}"` } : { "If-None-Match": "*" };

export const hasFailed = ({ status }: { status: Schema["Status"] }): boolean =>
  status === "failed" || status === "timed_out" || status === "lost";
export const isOpen = ({ status }: { status: Schema["Status"] }): boolean =>
  status === "waiting" || status === "running";

/** Ticks that a calendar, a blackout or a shadow was meant to skip are no trouble, and do not look like those that were missed. */
export const lookOf = ({
  status,
  reason,
}: {
  status: Run["status"];
  reason?: { code?: string | null } | null;
}): Schema["Status"] | "planned" =>
  status === "skipped" && ["holiday", "blackout", "shadow"].includes(reason?.code ?? "") ? "planned" : status;
