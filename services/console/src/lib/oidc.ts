import { link } from "./router";

const KEY = "jetjob-oidc";
/** How an admin begins the state of a login for the command line. */
const SHOW_CODE = "show.";

interface Departure {
  state: string;
  verifier: string;
  /** The page that was asked for. */
  hash: string;
}

export type Arrival =
  | { kind: "finish"; code: string; verifier: string; hash: string }
  | { kind: "show"; code: string }
  | { kind: "refused"; cause: string }
  | { kind: "stray" };

export function leaveFor({ url, state, verifier }: { url: string; state: string; verifier: string }): void {
  const departure: Departure = { state, verifier, hash: location.hash };
  sessionStorage.setItem(KEY, JSON.stringify(departure));
  location.assign(url);
}

function arrive(): Arrival | undefined {
  const query = new URLSearchParams(location.search);
  const [state, code] = [query.get("state"), query.get("code")];
  if (!state) return undefined;
  history.replaceState(null, "", location.pathname + link("/login"));
  const departure: Departure | null = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
  sessionStorage.removeItem(KEY);
  const [isOurs, isShown] = [departure?.state === state, state.startsWith(SHOW_CODE)];
  if (code && isShown) return { kind: "show", code };
  if (code && departure && isOurs) return { kind: "finish", code, verifier: departure.verifier, hash: departure.hash };
  // Anyone can write a link with an error, so its text is shown only for a login that began here.
  const cause = (isOurs && query.get("error_description")) || /^\w+$/.exec(query.get("error") ?? "")?.[0];
  return cause ? { kind: "refused", cause } : { kind: "stray" };
}

let arrival = arrive();

/** What the provider has sent this page. The address has lost it by now. */
export const arrived = (): Arrival | undefined => arrival;

export function forgetArrival(): void {
  arrival = undefined;
}
