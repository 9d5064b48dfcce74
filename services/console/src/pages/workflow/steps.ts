import type { Run, Schema } from "../../api/client";

export type Step = Schema["Step"];

const hasEnded = ({ status }: Step): boolean => status !== "waiting" && status !== "running";

/** It ended in any way but success, and so a resume runs it again. */
export const isUnfinished = (step: Step): boolean =>
  hasEnded(step) && step.status !== "succeeded" && step.status !== "skipped";

export const awaitsDecision = ({ status, reason }: Step): boolean =>
  status === "waiting" && reason?.code === "approval";

export const mayBeMarked = (step: Step): boolean =>
  step.status !== "running" && step.status !== "succeeded" && (hasEnded(step) || Boolean(step.began_at));

/** The step that a reader most likely came for. */
export const mostPressing = (steps: Step[]): Step | undefined =>
  steps.find((step) => isUnfinished(step) && !step.optional) ??
  steps.find(awaitsDecision) ??
  steps.find((step) => step.began_at && !hasEnded(step));

/** Counts what may have opened the run again after its end. */
export const reopenings = ({ actions = [] }: Run): number =>
  actions.filter(({ kind }) => kind === "resume" || kind === "mark_succeeded").length;

/** The chain that decided how long the run took: from the step that ended last, back through what each waited for longest. */
export function criticalPath(steps: Step[]): Step[] {
  const byName = new Map(steps.map((step) => [step.name, step]));
  const endOf = ({ ended_at }: Step): number => (ended_at ? Date.parse(ended_at) : Number.POSITIVE_INFINITY);
  // Of two that ended together, the later in the list may have waited for the other.
  const lastOf = (some: Step[]): Step | undefined =>
    some.reduce<Step | undefined>((last, step) => (last && endOf(last) > endOf(step) ? last : step), undefined);
  const path: Step[] = [];
  let step = lastOf(steps.filter(({ began_at, status }) => began_at && status !== "skipped"));
  while (step) {
    path.push(step);
    step = lastOf(step.after.flatMap((name) => byName.get(name) ?? []));
  }
  return path.reverse();
}
