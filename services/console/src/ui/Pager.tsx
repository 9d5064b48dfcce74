import { go, link, useLocation } from "../lib/router";
import { t } from "../text/t";
import { Button } from "./Button";

interface Props {
  next: string | null | undefined;
  back?: string;
  onward?: string;
}

/** Pages by the `cursor` in the address. The API pages only forwards, so the browser's history holds the way back. */
export function Pager({ next, back = t("Previous"), onward = t("Next") }: Props) {
  const { path, query } = useLocation();
  const { cursor } = query;
  if (!cursor && !next) return null;
  const earlier: string[] = (cursor && history.state?.earlier) || [];
  const turn = (to: string | null | undefined, trail: string[]): void => {
    go(link(path, { ...query, cursor: to }), { state: { earlier: trail } });
    scrollTo(0, 0);
  };
  return (
    <div className="pager">
      <Button disabled={!cursor} onClick={() => turn(earlier.at(-1), earlier.slice(0, -1))}>
        {back}
      </Button>
      <Button disabled={!next || next === cursor} onClick={() => turn(next, [...earlier.slice(-1000), cursor ?? ""])}>
        {onward}
      </Button>
    </div>
  );
}
