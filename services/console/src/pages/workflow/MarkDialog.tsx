import { useState } from "react";
import { type Run, send } from "../../api/client";
import { readJson } from "../../lib/json";
import { t } from "../../text/t";
import { refusal } from "../../ui/complaints";
import { type Closable, Dialog } from "../../ui/Dialog";
import { Field, TextArea } from "../../ui/fields";
import { NoteField } from "./NoteField";

function outputOf(typed: string): unknown {
  try {
    return typed.trim() ? readJson(typed) : undefined;
  } catch {
    throw refusal("output", t("This is not valid JSON."));
  }
}

export function MarkDialog({ run: { id, steps = [] }, step, onClose }: { run: Run; step: string } & Closable) {
  const [output, setOutput] = useState("");
  const [note, setNote] = useState("");
  const run = async (): Promise<string> => {
    const body = { output: outputOf(output), note: note.trim() || undefined };
    await send("post", "/runs/{id}/steps/{step}/mark-succeeded", { id, step }, body);
    return t("Marked {step} as succeeded.", { step });
  };
  const fanOut = steps.find(({ for_each }) => for_each === step);
  return (
    <Dialog
      title={t("Mark {step} as succeeded?", { step })}
      action={{ text: t("Mark succeeded"), run }}
      onClose={onClose}
    >
      <p>{t("It is not run. The steps after it go on at once.")}</p>
      <Field
        label={t("Output")}
        name="output"
        hint={
          fanOut
            ? t("A JSON list, since {step} runs for each of its elements.", { step: fanOut.name })
            : t("JSON, for the steps after it.")
        }
      >
        <TextArea className="mono" placeholder={fanOut ? "[]" : t("Optional")} value={output} onChange={setOutput} />
      </Field>
      <NoteField value={note} onChange={setNote} />
    </Dialog>
  );
}
