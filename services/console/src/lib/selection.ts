import { store, useStore } from "./store";

const selection = store({ list: "", keys: new Set<string>() });

export const forgetSelection = (): void => selection.set({ list: "", keys: new Set() });

export type Selection = [chosen: ReadonlySet<string>, choose: (keys: Iterable<string>) => void];

/** The chosen rows of a list, on all its pages. `list` names it with its filters, so other filters show no choice. */
export function useSelection(list: string): Selection {
  const now = useStore(selection);
  return [now.list === list ? now.keys : new Set(), (keys) => selection.set({ list, keys: new Set(keys) })];
}
