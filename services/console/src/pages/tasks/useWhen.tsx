import { type ReactNode, useState } from "react";
import type { Schema } from "../../api/client";
import { t } from "../../text/t";
import { Segments } from "../../ui/Button";
import { Field, Input } from "../../ui/fields";
import { TimeInput } from "../../ui/TimeInput";

/** Gives when a task is to fire, and the fields that ask for it. */
export function useWhen(firstAt?: string | null): [Pick<Schema["TaskRequest"], "at" | "after">, ReactNode] {
  const [kind, setKind] = useState(firstAt ? "at" : "after");
  const [at, setAt] = useState(firstAt ?? "");
  const [after, setAfter] = useState("");
  const fields = (
    <>
      <div>
        <Segments
          label={t("When it fires")}
          value={kind}
          options={[
            ["after", t("After a delay")],
            ["at", t("At a time")],
          ]}
          onChange={setKind}
        />
      </div>
      {kind === "at" ? (
        <Field label={t("Due")} name="at" hint={t("A time that has passed fires at once.")}>
          <TimeInput required value={at} onChange={setAt} />
        </Field>
      ) : (
        <Field label={t("Delay")} name="after" hint={t("Such as 30s, 10m or 1h 30m, counted from now.")}>
          <Input required value={after} onChange={setAfter} />
        </Field>
      )}
    </>
  );
  return [kind === "at" ? { at } : { after: after.trim() }, fields];
}
