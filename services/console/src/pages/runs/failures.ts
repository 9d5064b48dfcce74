import { type Run, type Schema, send } from "../../api/client";
import { iso } from "../../text/format";

export type Handled = Schema["HandledFailure"];
export type Verb = "rerun" | "dismiss";

/** Few enough that one request is quick. */
const AT_ONCE = 50;

/** Stands for a failure in a selection, which outlasts the page that had the run. These sort oldest first. */
export const failureKey = (run: Run): string =>
  `${iso(run.scheduled_at ?? run.created_at)} ${run.id} ${run.app}/${run.job}`;

export function readKey(key: string): { id: string; job: string } {
  const [, id = "", job = ""] = key.split(" ");
  return { id, job };
}

/** Yields what was done, oldest first. The admin may stop early in a list, and is then sent the rest again. */
export async function* handle(verb: Verb, keys: string[], note: string): AsyncGenerator<Handled[]> {
  let left = keys.toSorted().map((key) => readKey(key).id);
  while (left.length > 0) {
    const ids = left.slice(0, AT_ONCE);
    const { items, has_more } = await send("post", `/runs/${verb}`, {}, { ids, note: note || undefined });
    const done = new Set(has_more ? items.map(({ id }) => id) : ids);
    left = left.filter((id) => !done.has(id));
    yield items;
  }
}
