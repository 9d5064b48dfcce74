import { Button, type ButtonProps } from "./Button";
import { type Change, useAction } from "./useAction";

/** Longer than a double press. Without it, the second half of one would find Resume where Pause was. */
const REST_MS = 700;

/** A button that makes a change with no dialog. */
export function ActionButton({ run, ...rest }: ButtonProps & { run: Change }) {
  const action = useAction(run, { restMs: REST_MS });
  return <Button once busy={action.isPending} onClick={() => action.start()} {...rest} />;
}
