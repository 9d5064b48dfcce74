import { useRef } from "react";
import { hasCode } from "../api/client";
import { t } from "../text/t";
import { refusal } from "./complaints";

interface Creation {
  /** Of these names, those that no unanswered try of this form can have taken. */
  byOthers(names: string[]): string[];
  /** Sends the request. If the name is taken after an unanswered try, `recover` may find that this try took it. */
  create<T>(name: string, request: () => Promise<T>, recover?: () => Promise<T | undefined>): Promise<T>;
}

/** Creates a named record, also when the answer to a first try is lost. */
export function useCreation(): Creation {
  const unanswered = useRef(new Set<string>()).current;
  return {
    byOthers: (names) => names.filter((name) => !unanswered.has(name)),
    async create(name, request, recover) {
      try {
        return await request();
      } catch (error) {
        if (hasCode(error, "unreachable") || hasCode(error, "unavailable")) unanswered.add(name);
        if (!hasCode(error, "revision_mismatch") && !hasCode(error, "token_exists")) throw error;
        if (!unanswered.has(name)) throw refusal("name", t("This name is taken."));
        const made = await recover?.();
        if (made) return made;
        throw refusal("name", t("This exists now, most likely from your try that got no answer."));
      }
    },
  };
}
