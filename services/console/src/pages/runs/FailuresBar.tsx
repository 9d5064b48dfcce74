import type { Selection } from "../../lib/selection";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { SelectionBar } from "../../ui/selecting";
import { FailuresDialog } from "./FailuresDialog";
import type { Verb } from "./failures";

interface Props {
  selection: Selection;
  unseen: number;
  findAll?(): Promise<string[]>;
}

/** Acts on the chosen failures. Those that are refused stay chosen. */
export function FailuresBar({ selection: [chosen, choose], unseen, findAll }: Props) {
  const [dialog, open] = useDialog();
  const ask = (verb: Verb): void =>
    open((close) => <FailuresDialog verb={verb} keys={[...chosen]} onLeft={choose} onClose={close} />);
  return (
    <>
      {chosen.size > 0 && (
        <SelectionBar
          label={t("Selected failures")}
          count={chosen.size}
          unseen={unseen}
          findAll={findAll}
          onChoose={choose}
        >
          <Button icon="again" onClick={() => ask("rerun")}>
            {t("Rerun")}
          </Button>
          <Button onClick={() => ask("dismiss")}>{t("Dismiss")}</Button>
        </SelectionBar>
      )}
      {dialog}
    </>
  );
}
