import type { Schema } from "../api/client";
import { sentence } from "../text/format";
import { Prose } from "./Prose";
import { Note } from "./states";

/** The warnings that came with an answer. */
export function Caveats({ reasons = [] }: { reasons?: Schema["Reason"][] }) {
  return reasons.map(({ message }) => (
    <Note key={message} tone="warning">
      <Prose text={sentence(message)} />
    </Note>
  ));
}
