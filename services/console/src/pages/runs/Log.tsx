import { lazy, Suspense, useDeferredValue, useMemo, useState } from "react";
import { hasCode, hasFailed, isOpen, type Run, type Schema } from "../../api/client";
import { t } from "../../text/t";
import { ActionButton } from "../../ui/ActionButton";
import { Caveats } from "../../ui/Caveats";
import { Check, type Options, Select } from "../../ui/fields";
import { Search } from "../../ui/filters";
import { Card } from "../../ui/Page";
import { ErrorNote, Loading, Note } from "../../ui/states";
import { errorLine, finder } from "./lines";
import { shardsSeen } from "./shards";
import { downloadLog, useLog } from "./useLog";

const LogWindow = lazy(() => import("./LogWindow"));

interface Props {
  run: Run;
  step?: Schema["Step"];
  item?: Schema["Item"];
}

/** The log of a run, of one of its steps, or of one of that step's items. Give it a new `key` for another. */
export function Log({ run, step, item }: Props) {
  const part = { id: run.id, step: step?.name, item: item?.index };
  const { lines, state, error, gone } = useLog(part);
  const owner = item ?? step ?? run;
  // A workflow's own log opens at the error of a step that failed it.
  const blamed = step ?? run.steps?.find((it) => hasFailed(it) && !it.optional);
  const { attempts } = item ?? blamed ?? run;
  const shardCount = run.steps ? shardsSeen(step?.attempts ?? []) : run.shards;
  const withOrigins = owner.attempts.length > 1 || Boolean(step ? step.items && !item : run.steps);
  const [typed, setTyped] = useState("");
  const [shard, setShard] = useState("");
  const [isFollowing, setFollowing] = useState(isOpen(owner));
  const [picked, setPicked] = useState<{ number: number }>();

  const search = useDeferredValue(typed);
  const pattern = useMemo(() => (search ? finder(search) : undefined), [search]);
  const { kept, total } = lines;
  const shown = useMemo(() => {
    if (!total || (!pattern && !shard)) return kept;
    return kept.filter((line) => (!shard || line.shard === Number(shard)) && (!pattern || pattern.test(line.text)));
  }, [kept, total, pattern, shard]);

  // Until the reader picks a line or scrolls in a running log, a failed run is shown at its error.
  const [hasScrolled, setScrolled] = useState(false);
  const failed = hasFailed(owner) && !hasScrolled ? attempts.findLast(hasFailed) : undefined;
  const culprit = failed && state !== "reading" ? errorLine(kept, { ...failed, step: blamed?.name }) : undefined;
  const marked = useMemo(() => picked ?? (culprit ? { number: culprit } : undefined), [picked, culprit]);
  const follows = isFollowing && !pattern && !(culprit && !picked);
  const follow = (on: boolean): void => {
    setFollowing(on);
    setScrolled(true);
    if (on) setTyped("");
  };

  const shards: Options = Array.from({ length: shardCount }, (_, shard) => [`${shard}`, t("Shard {shard}", { shard })]);
  const tally =
    shown === kept
      ? t("{n} line|{n} lines", { n: total })
      : t("{found} of {n} lines", { found: shown.length, n: total });
  const actions = (
    <>
      <Search label={t("Search the log")} value={typed} onChange={setTyped} />
      {shardCount > 1 && (
        <Select
          aria-label={t("Shard")}
          value={shard}
          onChange={setShard}
          options={[["", t("All shards")], ...shards]}
        />
      )}
      <Check checked={follows} onChange={follow}>
        {t("Follow")}
      </Check>
      <ActionButton icon="download" label={t("Download")} run={() => downloadLog(run, part, withOrigins)} />
    </>
  );
  const showInContext = (number: number): void => {
    setTyped("");
    setFollowing(false);
    setPicked({ number });
  };
  const isAllGone = gone && !total && state === "complete";
  const nothing = total
    ? t("No line matches.")
    : step && !isOpen(owner) && state !== "reading"
      ? t("Nothing was logged.")
      : state === "complete"
        ? t("This run has no log.")
        : t("Waiting for output…");
  const badge = (
    <span className="hint">{state === "reading" && !isOpen(run) ? `${tally} · ${t("Loading…")}` : tally}</span>
  );
  return (
    <Card title={t("Log")} badge={badge} actions={actions} flush>
      {!hasCode(error, "unreachable") && <ErrorNote error={error} />}
      {gone && <Caveats reasons={[gone]} />}
      {kept.length < total && (
        <Note tone="info">
          {t("Only the last {n} lines are shown. The download has them all.", { n: kept.length })}
        </Note>
      )}
      {shown.length === 0 ? (
        !isAllGone && <p className="log nothing">{nothing}</p>
      ) : (
        <Suspense fallback={<Loading />}>
          <LogWindow
            key={`${shard} ${search}`}
            lines={shown}
            pattern={pattern}
            marked={marked}
            isComplete={state === "complete"}
            withAttempts={withOrigins}
            isFollowing={follows}
            onLeaveEnd={() => follows && follow(false)}
            onPick={showInContext}
          />
        </Suspense>
      )}
    </Card>
  );
}
