import { pendingChanges } from "../api/client";
import { store, useStore } from "../lib/store";
import { t } from "../text/t";
import { Button } from "./Button";
import { Icon } from "./Icon";

type Tone = "succeeded" | "warning" | "error";

const shown = store<{ id: number; text: string; tone: Tone }[]>([]);
let lastId = 0;

const dismiss = (id: number): void => shown.set(shown.get().filter((other) => other.id !== id));

export function toast(text: string, tone: Tone = "succeeded"): void {
  const id = ++lastId;
  shown.set([...shown.get().filter((other) => other.text !== text), { id, text, tone }].slice(-4));
  // A failure stays until it is closed.
  if (tone !== "error") setTimeout(() => dismiss(id), tone === "succeeded" ? 4000 : 15_000);
}

export function toastWarnings(warnings: string[] = []): void {
  if (warnings.length > 0) toast(warnings.join("\n"), "warning");
}

pendingChanges.subscribe(() => toast(t("Stored, but not in effect yet: no admin has taken it up."), "warning"));

export function Toasts() {
  return (
    <div className="toasts" role="status">
      {useStore(shown).map(({ id, text, tone }) => (
        <div key={id} className={`toast tone-${tone}`}>
          <Icon name={tone} />
          <span>{text}</span>
          <Button icon="close" look="quiet" label={t("Close")} onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
