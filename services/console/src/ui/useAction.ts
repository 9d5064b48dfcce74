import { useEffect, useRef, useState } from "react";
import { ApiError, hasCode } from "../api/client";
import { refresh } from "../api/hooks";
import { pause } from "../lib/pause";
import { toastError } from "./states";
import { toast } from "./Toasts";

/** The longest wait for the page to show a change. */
const SHOWN_WITHIN_MS = 2000;

/** A change. It gives the sentence that says what was done, unless the page itself shows that. */
export type Change<Input = void> = (input: Input) => Promise<string | undefined>;

export interface Action<Input = void> {
  start(input: Input): void;
  isPending: boolean;
  error: Error | null;
  reset(): void;
}

interface Options {
  /** The caller shows `error`. If it is gone by then, a toast does. */
  showsError?: boolean;
  /** A start that comes sooner than this after the last is taken for the same one. */
  restMs?: number;
}

/** Makes one change at a time, reads the page again, and sees to it that the outcome is shown. */
export function useAction<Input = void>(
  change: Change<Input>,
  { showsError, restMs = 0 }: Options = {},
): Action<Input> {
  const [state, setState] = useState({ isPending: false, error: null as Error | null });
  const [isBusy, isShown] = [useRef(false), useRef(false)];
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, [isShown]);

  const start = async (input: Input): Promise<void> => {
    if (isBusy.current) return;
    isBusy.current = true;
    setState({ isPending: true, error: null });
    const rest = pause(restMs);
    let error: Error | null = null;
    try {
      const outcome = await change(input);
      if (outcome) toast(outcome);
    } catch (cause) {
      error = hasCode(cause, "unreachable") ? new ApiError("unanswered", "") : (cause as Error);
    }
    await Promise.race([refresh(), pause(SHOWN_WITHIN_MS)]);
    if (error && !(showsError && isShown.current)) toastError(error);
    await rest;
    isBusy.current = false;
    setState({ isPending: false, error });
  };
  return { ...state, start, reset: () => setState((now) => ({ ...now, error: null })) };
}
