import { Component, type ReactNode, useEffect, useRef } from "react";
import { isConnected } from "../api/client";
import { useGet } from "../api/hooks";
import { useStore } from "../lib/store";
import { ErrorNote, Loading } from "../ui/states";

/** Catches, among others, a part of the console that could not be fetched. */
export class Boundary extends Component<{ children: ReactNode }, { error: Error | null }> {
  state = { error: null };

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    return this.state.error ? <Failure error={this.state.error} /> : this.props.children;
  }
}

/** A browser may never fetch a failed module again, so only a reload heals one that an outage cost. */
function Failure({ error }: { error: Error }) {
  // Finds out whether the admin answers.
  useGet("/me", {});
  const isUp = useStore(isConnected);
  const wasDown = useRef(false);
  useEffect(() => {
    if (isUp && wasDown.current) location.reload();
    wasDown.current = !isUp;
  }, [isUp]);
  return isUp ? <ErrorNote error={error} /> : <Loading />;
}
