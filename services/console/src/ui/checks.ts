import { t } from "../text/t";
import type { Problem } from "./complaints";

export const isName = (text: string): boolean => /^[\w-]{1,64}$/.test(text);

/** A name goes in a request's path, so a wrong one might not reach the server's own check. */
export function nameProblem(name: string, taken: string[] = []): Problem {
  if (!isName(name)) return t("Use 1 to 64 ASCII letters, digits, - and _.");
  return taken.some((other) => other.toLowerCase() === name.toLowerCase()) && t("This name is taken.");
}

export const passwordProblem = (password: string): Problem =>
  password !== "" && [...password].length < 10 && t("This has fewer than 10 characters.");
