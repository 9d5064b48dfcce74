import { useEffect, useState } from "react";
import { isConnected } from "../../api/client";
import { useStore } from "../../lib/store";
import type { Arrangement, Request } from "./geometry";

let idle: Worker | undefined;

/** The latest arrangement, which is of an earlier request until the present one is done. */
export function useArrangement(request: Request): { arranged?: Arrangement; isCurrent: boolean; hasFailed: boolean } {
  const asked = JSON.stringify(request);
  const [answer, setAnswer] = useState<{ asked: string; arranged?: Arrangement }>();
  const isDone = answer?.asked === asked && Boolean(answer.arranged);
  const isUp = useStore(isConnected);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a worker that an outage kept from loading is tried again
  useEffect(() => {
    if (isDone) return;
    const worker = idle ?? new Worker(new URL("./arranger.ts", import.meta.url), { type: "module" });
    idle = undefined;
    let isBusy = true;
    worker.onmessage = ({ data }: MessageEvent<Arrangement>) => {
      isBusy = false;
      idle?.terminate();
      idle = worker;
      setAnswer({ asked, arranged: data });
    };
    worker.onerror = (event) => {
      event.preventDefault();
      setAnswer({ asked });
    };
    worker.postMessage(JSON.parse(asked));
    return () => {
      if (isBusy) worker.terminate();
    };
  }, [asked, isDone, isUp]);
  return { arranged: answer?.arranged, isCurrent: isDone, hasFailed: answer?.asked === asked && !isDone };
}
