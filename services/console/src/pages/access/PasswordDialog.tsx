import { useState } from "react";
import { send } from "../../api/client";
import { t } from "../../text/t";
import { passwordProblem } from "../../ui/checks";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, Input } from "../../ui/fields";

export function PasswordDialog({ onClose }: Closable) {
  const [old, setOld] = useState("");
  const [fresh, setFresh] = useState("");
  const [again, setAgain] = useState("");
  const run = async (): Promise<string> => {
    await send("post", "/me/password", {}, { old, new: fresh });
    return t("Your password is changed.");
  };
  return (
    <Dialog title={t("Change password")} action={{ text: t("Save"), run }} onClose={onClose}>
      <Field label={t("Current password")} name="old">
        <Input required type="password" autoComplete="current-password" value={old} onChange={setOld} />
      </Field>
      <Field label={t("New password")} name="new" hint={t("At least 10 characters.")}>
        <Input
          required
          type="password"
          autoComplete="new-password"
          value={fresh}
          problem={passwordProblem(fresh)}
          onChange={setFresh}
        />
      </Field>
      <Field label={t("New password again")} name="again">
        <Input
          required
          type="password"
          autoComplete="new-password"
          value={again}
          problem={again !== fresh && t("The two passwords differ.")}
          onChange={setAgain}
        />
      </Field>
    </Dialog>
  );
}
