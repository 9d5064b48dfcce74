import { type ComponentProps, use } from "react";
import { type Draft, isObject } from "../../lib/draft";
import { depths, shapeOf } from "../../lib/shape";
import { LANGUAGES } from "../../text/codes";
import { t, word } from "../../text/t";
import { FieldErrors } from "../../ui/complaints";
import { Graph, type GraphNode } from "../../ui/graph/Graph";
import { isWithin, stepsOf } from "./steps";

export function workInWords({ handler, script }: Draft): string {
  if (isObject(script)) return t("{language} script", { language: word(LANGUAGES, String(script.language)) });
  return String(handler ?? "");
}

type Props = { job: Draft } & Omit<ComponentProps<typeof Graph>, "nodes">;

/** The graph of a job's definition, also of one that is half typed. It marks the steps that are wrong. */
export function DraftGraph({ job, ...rest }: Props) {
  const complaints = use(FieldErrors);
  const steps = stepsOf(job);
  const [names, depth] = [new Set(steps.map(({ name }) => name)), depths(shapeOf(steps))];
  const nodes = steps.map(({ name, after, settings }, place): GraphNode => {
    const { approval, for_each, when, optional, app } = settings;
    const node = { name, after, isConditional: when === "failed" || when === "always" };
    const unknown = [...after, ...(for_each ? [String(for_each)] : [])].find((other) => !names.has(other));
    const fault =
      (unknown !== undefined && t("No step {name}", { name: unknown })) ||
      (depth[place] === undefined && t("Waits on a cycle")) ||
      complaints.find(({ field }) => isWithin(field, name))?.message;
    if (fault) return { ...node, icon: "error", tone: "error", detail: fault };
    const work = approval ? t("Approval") : workInWords(settings) || workInWords(job);
    const detail = [for_each && t("For each"), app, work, optional && t("May fail")].filter(Boolean).join(" · ");
    return { ...node, icon: approval ? "user" : for_each ? "copy" : "play", tone: "plain", detail };
  });
  return <Graph nodes={nodes} {...rest} />;
}
