import { useState } from "react";
import { type Run, send } from "../../api/client";
import { useCan } from "../../api/roles";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { type Closable, Dialog, type Opener } from "../../ui/Dialog";
import { Prose } from "../../ui/Prose";
import { Note } from "../../ui/states";
import { useSome } from "../../ui/useSome";
import { NoteField } from "./NoteField";
import { awaitsDecision } from "./steps";

type Verb = "approve" | "reject";

/** The decisions that the run waits for. */
export function Approvals({ run, open }: { run: Run; open: Opener }) {
  const mayOperate = useCan()("operator", run.app);
  const [shown, more] = useSome("approvals", run.steps?.filter(awaitsDecision) ?? [], 3);
  return (
    <>
      {shown.map(({ name, reason }) => (
        <Note key={name} tone="warning">
          <div className="row">
            <div className="approval">
              <strong>{t("Step {name} awaits approval", { name })}</strong>
              <p>
                <Prose text={reason?.message ?? ""} />
              </p>
            </div>
            {mayOperate && <DecisionButtons id={run.id} step={name} open={open} />}
          </div>
        </Note>
      ))}
      {more}
    </>
  );
}

export function DecisionButtons({ id, step, open }: { id: string; step: string; open: Opener }) {
  const ask = (verb: Verb) => () => open((close) => <DecisionDialog id={id} step={step} verb={verb} onClose={close} />);
  return (
    <>
      <Button onClick={ask("reject")}>{t("Reject")}</Button>
      <Button look="primary" onClick={ask("approve")}>
        {t("Approve")}
      </Button>
    </>
  );
}

function DecisionDialog({ id, step, verb, onClose }: { id: string; step: string; verb: Verb } & Closable) {
  const [note, setNote] = useState("");
  const isYes = verb === "approve";
  const run = async (): Promise<string> => {
    await send("post", `/runs/{id}/steps/{step}/${verb}`, { id, step }, { note: note.trim() || undefined });
    return isYes ? t("Approved {step}.", { step }) : t("Rejected {step}.", { step });
  };
  return (
    <Dialog
      title={isYes ? t("Approve {step}?", { step }) : t("Reject {step}?", { step })}
      action={{ text: isYes ? t("Approve") : t("Reject"), danger: !isYes, run }}
      onClose={onClose}
    >
      <p>{isYes ? t("The steps after it go on at once.") : t("The step fails. A resume of the run asks again.")}</p>
      <NoteField value={note} onChange={setNote} />
    </Dialog>
  );
}
