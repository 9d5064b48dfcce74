import { useState } from "react";
import type { Schema } from "../../api/client";
import { EVERY_APP, ROLE_ORDER } from "../../api/roles";
import { ROLE_HINTS, ROLES } from "../../text/codes";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { isName, nameProblem } from "../../ui/checks";
import { Complaints, type Problem, useProblem } from "../../ui/complaints";
import { Check, Input, optionsOf, Select } from "../../ui/fields";
import { useAppNames } from "../../ui/filters";
import { Facts } from "../../ui/Page";

export type Roles = Schema["User"]["roles"];

interface Grant {
  id: number;
  app: string;
  role: string;
  /** An app that need not exist: it was granted before, or is said to be coming. */
  accepted?: string;
}

/** Nobody gets a role that was not chosen, so with none it starts with an empty line. */
function grantsOf(roles: Roles): Grant[] {
  const grants = Object.entries(roles).map(([app, role], id) => ({ id, app, role, accepted: app }));
  return grants.length ? grants : [{ id: 0, app: "", role: "" }];
}

export function Grants({ roles, onChange }: { roles: Roles; onChange(roles: Roles): void }) {
  const apps = [EVERY_APP, ...useAppNames()];
  const [grants, setGrants] = useState(grantsOf(roles));
  const [marks, complaint] = useProblem(grants.length === 0 && t("Add at least one role."));
  const set = (next: Grant[]): void => {
    setGrants(next);
    onChange(Object.fromEntries(next.map(({ app, role }) => [app, role as Schema["Role"]])));
  };
  const change = (id: number, changes: Partial<Grant>): void =>
    set(grants.map((it) => (it.id === id ? { ...it, ...changes } : it)));
  const problemOf = ({ id, app, accepted }: Grant): Problem => {
    if (grants.some((other) => other.id < id && other.app === app)) return t("An app is listed twice.");
    if (apps.includes(app) || app === accepted) return undefined;
    return nameProblem(app) || t("There is no app of this name.");
  };
  const isUnknown = (app: string): boolean => isName(app) && !apps.some((known) => known === app);
  return (
    <fieldset className="stack close" data-field="roles" {...marks}>
      <legend>{t("A role for each app, or for * (all apps)")}</legend>
      {grants.map((grant) => {
        const { id, app, role, accepted } = grant;
        return (
          <div key={id} className="grant">
            <div className="field">
              <Input
                required
                aria-label={t("App")}
                placeholder={t("App")}
                offers={apps}
                value={app}
                problem={problemOf(grant)}
                onChange={(app) => change(id, { app: app.trim() })}
              />
            </div>
            <div className="field">
              <Select
                required
                aria-label={t("Role")}
                options={[["", t("Choose…")], ...optionsOf(ROLES)]}
                value={role}
                onChange={(role) => change(id, { role })}
              />
            </div>
            <Button
              once
              look="quiet"
              icon="close"
              label={t("Remove")}
              onClick={() => set(grants.filter((it) => it.id !== id))}
            />
            {isUnknown(app) && (
              <Check checked={app === accepted} onChange={(on) => change(id, { accepted: on ? app : undefined })}>
                {t("{name} does not exist yet, and that is meant", { name: app })}
              </Check>
            )}
          </div>
        );
      })}
      {complaint}
      <Complaints name="roles" />
      <div>
        <Button
          look="quiet"
          icon="plus"
          onClick={() => set([...grants, { id: (grants.at(-1)?.id ?? 0) + 1, app: "", role: "" }])}
        >
          {t("Add a role")}
        </Button>
      </div>
      <div className="hint">
        <Facts look="pairs" items={ROLE_ORDER.map((role) => [word(ROLES, role), word(ROLE_HINTS, role)])} />
      </div>
    </fieldset>
  );
}
