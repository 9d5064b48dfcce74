import { createContext, use } from "react";
import type { Schema } from "./client";

export const ROLE_ORDER: Schema["Role"][] = ["viewer", "operator", "editor", "admin"];
export const EVERY_APP = "*";

export const MeContext = createContext<Schema["Me"]>({ name: "", is_user: false, roles: {} });

/** Whether the person has a role in an app, in `EVERY_APP`, or, with no app given, in any. */
export function useCan(): (role: Schema["Role"], app?: string) => boolean {
  const held = Object.entries(use(MeContext).roles);
  return (role, app) =>
    held.some(
      ([scope, own]) =>
        (app === undefined || scope === app || scope === EVERY_APP) &&
        ROLE_ORDER.indexOf(own) >= ROLE_ORDER.indexOf(role),
    );
}
