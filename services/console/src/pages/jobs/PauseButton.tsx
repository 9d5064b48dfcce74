import { type Job, keyOf, nameOf, send } from "../../api/client";
import { t } from "../../text/t";
import { ActionButton } from "../../ui/ActionButton";

export function PauseButton({ job, compact }: { job: Job; compact?: boolean }) {
  const [verb, name] = [job.paused ? "resume" : "pause", keyOf(job)] as const;
  const run = async (): Promise<string> => {
    await send("post", `/apps/{app}/jobs/{name}/${verb}`, nameOf(name));
    return job.paused ? t("Resumed {name}.", { name }) : t("Paused {name}.", { name });
  };
  const text = job.paused ? t("Resume") : t("Pause");
  const look = compact ? ({ look: "quiet", label: text } as const) : { children: text };
  return <ActionButton icon={verb} run={run} {...look} />;
}
