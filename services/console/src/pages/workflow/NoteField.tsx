import { t } from "../../text/t";
import { Field, Input } from "../../ui/fields";

export function NoteField(props: { value: string; onChange(note: string): void }) {
  return (
    <Field label={t("Note")} name="note" hint={t("The run and the audit trail keep it, with your name.")}>
      <Input placeholder={t("Optional")} {...props} />
    </Field>
  );
}
