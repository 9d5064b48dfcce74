import { useState } from "react";
import { ApiError } from "../../api/client";
import type { Draft } from "../../lib/draft";
import { type DraftStep, isWithin, stepsOf } from "./steps";

export interface ChosenStep {
  step: DraftStep | undefined;
  /** Changes with the step but not with its name, as a `key` for its fields. */
  turn: number;
  choose(name: string): void;
  followRename(name: string): void;
}

/** The step whose fields are open. A refusal opens the first step that it is about. */
export function useChosenStep(job: Draft, error: Error | null): ChosenStep {
  const [chosen, setChosen] = useState({ name: "", turn: 0 });
  const choose = (name: string): void => setChosen({ name, turn: chosen.turn + 1 });
  const steps = stepsOf(job);
  const [seen, setSeen] = useState(error);
  if (error !== seen) {
    setSeen(error);
    const complaints = error instanceof ApiError ? error.fields : [];
    const wrong = steps.filter(({ name }) => complaints.some(({ field }) => isWithin(field, name)));
    if (wrong[0] && !wrong.some(({ name }) => name === chosen.name)) choose(wrong[0].name);
  }
  const step = steps.find(({ name }) => name === chosen.name);
  const first = step ? undefined : (steps.find(({ after }) => after.length === 0) ?? steps[0]);
  if (first) choose(first.name);
  return { step, turn: chosen.turn, choose, followRename: (name) => setChosen({ ...chosen, name }) };
}
