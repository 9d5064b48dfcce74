import { sentence } from "../../text/format";
import { langOf } from "../../text/t";
import { Note } from "../../ui/states";

export function RuleWarnings({ warnings = [] }: { warnings?: string[] }) {
  return warnings.map((warning) => (
    <Note key={warning} tone="warning">
      <span lang={langOf(warning)}>{sentence(warning)}</span>
    </Note>
  ));
}
