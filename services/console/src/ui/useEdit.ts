import { type Dispatch, type SetStateAction, useState } from "react";
import { ifUnchanged, type Revised } from "../api/client";
import { changed, type Difference, type Draft, differences, merge } from "../lib/draft";

interface Options<R, D> {
  /** The stored record as it is now. There is none for a new one, and none once it is deleted. */
  latest: R | undefined;
  draftOf(record: NoInfer<R>): D;
  /** The first draft of a new record. */
  blank: D;
  defaults?: Draft;
  /** Settings that are merged as one. */
  together?: string[];
}

export interface Edit<D> {
  draft: D;
  setDraft: Dispatch<SetStateAction<D>>;
  /** The settings that were changed here. */
  changes: string[];
  isNew: boolean;
  isDeleted: boolean;
  /** What someone else has saved meanwhile, and the settings that both changed. Do not save while there is one. */
  conflict?: { theirs: Difference[]; clashes: string[] };
  /** Goes on from their version, and gives the new draft. */
  resolve(keepMine: boolean): D;
  /** Counts those, as a `key` for controls with state of their own. */
  round: number;
  /** The headers that make a save fail if the record has changed since it was last read. */
  condition: Record<string, string>;
}

/** A draft of a record that others may change at the same time. */
export function useEdit<R extends Revised, D extends Draft>(options: Options<R, D>): Edit<D> {
  const { latest, draftOf, blank, defaults, together } = options;
  const [base, setBase] = useState({ record: latest, draft: latest ? draftOf(latest) : blank, round: 0 });
  const [draft, setDraft] = useState(base.draft);

  // Another admin may answer with an older revision. But 0 is that of an app's settings or quotas once they are cleared.
  const revision = latest?.revision ?? 0;
  const isOlder = revision > 0 && revision < (base.record?.revision ?? 0);
  const record = base.record && latest && (isOlder ? base.record : latest);
  const stored = record ? draftOf(record) : base.draft;
  const changes = changed(base.draft, draft, together);
  const [byThem, apart] = [changed(base.draft, stored, together), changed(draft, stored, together)];
  const clashes = changes.filter(
    (name) => byThem.includes(name) && apart.includes(name) && (name in draft || name in stored),
  );
  return {
    draft,
    setDraft,
    changes,
    isNew: !base.record,
    isDeleted: Boolean(base.record) && !latest,
    conflict:
      byThem.length > 0 && apart.length > 0
        ? { theirs: differences(base.draft, stored, defaults), clashes }
        : undefined,
    resolve(keepMine) {
      const next = keepMine ? merge(base.draft, draft, stored, together) : stored;
      setBase({ record, draft: stored, round: base.round + 1 });
      setDraft(next);
      return next;
    },
    round: base.round,
    condition: ifUnchanged(record),
  };
}
