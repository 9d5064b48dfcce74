import type { Draft } from "../../lib/draft";
import { t } from "../../text/t";
import CodeEditor from "../../ui/CodeEditor";
import { Card } from "../../ui/Page";
import { DraftGraph } from "./DraftGraph";
import { ScriptWarning } from "./Runnable";
import { stepsOf } from "./steps";
import type { ChosenStep } from "./useChosenStep";

interface Props {
  text: string;
  /** What the text last described. */
  job: Draft;
  chosen: ChosenStep;
  onChange(text: string): void;
}

export function YamlView({ text, job, chosen, onChange }: Props) {
  const steps = stepsOf(job);
  return (
    <>
      {[job, ...steps.map(({ settings }) => settings)].some(({ script }) => script) && <ScriptWarning />}
      <div className={steps.length > 0 ? "beside" : undefined}>
        <CodeEditor label="YAML" language="yaml" value={text} onChange={onChange} />
        {steps.length > 0 && (
          <Card title={t("Steps")} flush>
            <DraftGraph job={job} direction="down" chosen={chosen.step?.name} onChoose={chosen.choose} />
          </Card>
        )}
      </div>
    </>
  );
}
