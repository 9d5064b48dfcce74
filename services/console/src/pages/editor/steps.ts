import { type Draft, isObject } from "../../lib/draft";
import type { Linked } from "../../lib/shape";

// Steps are reached by their entries and never by a path, since YAML lets a name be anything, and a step be empty.

export interface DraftStep extends Linked {
  settings: Draft;
}

const entriesOf = (job: Draft): [string, unknown][] => (isObject(job.steps) ? Object.entries(job.steps) : []);
const afterOf = (step: Draft): string[] => [step.after ?? []].flat().map(String);

export function stepsOf(job: Draft): DraftStep[] {
  return entriesOf(job).map(([name, step]) => {
    const settings = isObject(step) ? step : {};
    return { name, after: afterOf(settings), settings };
  });
}

function withEntries(job: Draft, entries: [string, unknown][]): Draft {
  const { steps: _steps, ...rest } = job;
  return entries.length > 0 ? { ...job, steps: Object.fromEntries(entries) } : rest;
}

export function changeStep(job: Draft, name: string, change: (step: Draft) => Draft): Draft {
  return withEntries(
    job,
    entriesOf(job).map(([own, step]) => [own, own === name ? change(isObject(step) ? step : {}) : step]),
  );
}

export function freeName(job: Draft): string {
  const taken = new Set(entriesOf(job).map(([name]) => name));
  let number = taken.size + 1;
  while (taken.has(`step-${number}`)) number++;
  return `step-${number}`;
}

export const addStep = (job: Draft, name: string, step: Draft): Draft =>
  withEntries(job, [...entriesOf(job), [name, step]]);

/** The step with others in the place of one that it comes after. */
function relinked(step: Draft, old: string, others: string[]): Draft {
  if (!afterOf(step).includes(old)) return step;
  const { after: _after, ...rest } = step;
  const after = [...new Set(afterOf(step).flatMap((name) => (name === old ? others : name)))];
  return after.length > 0 ? { ...step, after } : rest;
}

export function renameStep(job: Draft, old: string, name: string): Draft {
  const follow = (step: Draft): Draft => ({
    ...relinked(step, old, [name]),
    ...(step.for_each === old && { for_each: name }),
  });
  return withEntries(
    job,
    entriesOf(job).map(([own, step]) => [own === old ? name : own, isObject(step) ? follow(step) : step]),
  );
}

/** Its followers then come after what it came after. A `for_each` over it stays, to be refused: dropping it would change the work. */
export function removeStep(job: Draft, name: string): Draft {
  const earlier = stepsOf(job).find((step) => step.name === name)?.after ?? [];
  const others = entriesOf(job).filter(([own]) => own !== name);
  return withEntries(
    job,
    others.map(([own, step]) => [own, isObject(step) ? relinked(step, name, earlier) : step]),
  );
}

/** Whether one of the API's paths, such as `steps.send.after`, is in this step. */
export const isWithin = (path: string, name: string): boolean => `${path}.`.startsWith(`steps.${name}.`);

/** The name under which executors offer what a job or a step runs. It is empty if it names neither. */
export const handlerOf = ({ handler, script }: Draft): string =>
  isObject(script) ? `script:${script.language}` : String(handler ?? "");
