import { useRef } from "react";
import { EXIT_CODES } from "../../text/codes";
import { t } from "../../text/t";
import { Segments } from "../../ui/Button";
import { Card } from "../../ui/Page";
import { Runnable } from "./Runnable";
import { SecretsField } from "./SecretsField";
import { Steps } from "./Steps";
import { Fold, Setting, useDraft } from "./settings";
import type { ChosenStep } from "./useChosenStep";
import { useParking } from "./useParking";

export function Work({ chosen }: { chosen: ChosenStep }) {
  const { draft, text, set } = useDraft();
  const { park, unpark } = useParking();
  const own: "script" | "handler" = draft.script ? "script" : "handler";
  const kind = draft.steps ? "steps" : own;
  const chooseOwn = (to: typeof own): void => {
    if (to !== own) park([own]);
    unpark([to]);
  };
  /** The workflow that was left, with the handler or script that its steps inherited. */
  const left = useRef<typeof draft>(undefined);
  const choose = (to: typeof kind): void => {
    if (to === kind) return;
    if (to === "steps") {
      // What the job ran so far becomes its first step.
      const workflow = left.current ?? { steps: { "step-1": draft[own] ? { [own]: draft[own] } : {} } };
      park([own]);
      for (const name of ["steps", "handler", "script"]) set(name, workflow[name]);
      return;
    }
    if (kind === "steps") left.current = draft;
    set("steps", undefined);
    chooseOwn(to);
  };
  const owns: [typeof own, string][] = [
    ["handler", t("A handler")],
    ["script", t("A script")],
  ];
  return (
    <>
      <Card title={t("What it runs")}>
        <Segments label={t("What it runs")} value={kind} onChange={choose} options={[...owns, ["steps", t("Steps")]]} />
        {kind === "steps" ? (
          <Steps chosen={chosen} />
        ) : (
          <>
            <Runnable app={text("app")} />
            <Limits />
          </>
        )}
      </Card>
      {kind === "steps" && (
        <Card title={t("For all steps")}>
          <p className="hint">{t("A step has these settings, and the routing below, unless it has its own.")}</p>
          <Limits />
          <Fold title={t("Handler or script")} names={["handler", "script"]}>
            <Segments label={t("Handler or script")} value={own} onChange={chooseOwn} options={owns} />
            <Runnable app={text("app")} otherwise={t("None")} />
          </Fold>
        </Card>
      )}
    </>
  );
}

function Limits() {
  const { text } = useDraft();
  return (
    <>
      <Setting name="params" label={t("Params")} kind="lines" hint={t("Text that is handed over as it is.")} />
      <SecretsField />
      <div className="fields">
        <Setting
          name="timeout"
          label={t("Timeout")}
          placeholder={t("None")}
          hint={t("For each attempt, such as 30m.")}
        />
        <Setting name="retries" label={t("Retries")} kind="number" />
        <Setting
          name="retry_backoff"
          label={t("Wait before a retry")}
          hint={t("It doubles each time, up to an hour.")}
        />
        <Setting name="exit_codes" label={t("Exit codes")} choices={EXIT_CODES} />
        <Setting
          name="make_up_within"
          label={t("A success makes up for failures within")}
          placeholder={text("misfire") === "fire_all" ? "0s" : "1h"}
          hint={t("With 0s, each failure stays until it is rerun or dismissed.")}
        />
      </div>
    </>
  );
}
