import type { Schema } from "../../api/client";

export type Line = Schema["LogEntry"] & { number: number };

/** A terminal's codes: for colours and the cursor, for titles and links, the short ones, and lone controls. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const CODES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[\x00-\x08\x0e-\x1f\x7f]/g;

/** A progress bar draws its line again after each carriage return, and a terminal shows the last drawing. */
const lastDrawn = (line: string): string => (line.includes("\r") ? (line.split("\r").findLast(Boolean) ?? "") : line);

/** The end of a log. The limits bound memory, and keep the scrolled height within what browsers can lay out. */
export class Lines {
  readonly kept: Line[] = [];
  total = 0;
  private characters = 0;

  constructor(
    private readonly mostLines = 500_000,
    private readonly mostCharacters = 64 << 20,
  ) {}

  add(entries: Schema["LogEntry"][]): void {
    for (const { at, step, item, shard, attempt, source, text: whole } of entries) {
      for (const text of whole
        .replace(CODES, "")
        .replace(/\r?\n$/, "")
        .split(/\r?\n/)
        .map(lastDrawn)) {
        this.kept.push({ at, step, item, shard, attempt, source, text, number: ++this.total });
        this.characters += text.length;
      }
    }
    let dropped = 0;
    while (this.kept.length - dropped > this.mostLines || this.characters > this.mostCharacters) {
      this.characters -= this.kept[dropped++]?.text.length ?? 0;
    }
    this.kept.splice(0, dropped);
  }
}

type Origin = Pick<Line, "step" | "item" | "shard">;

/** Whose line it is: `0#1` for a shard and its attempt, or in a workflow `load#1`, `load[7]#1` and `load:2#1`. */
export function originOf({ step, item, shard, attempt }: Origin & { attempt: number }): string {
  const part = item != null ? `[${item}]` : !step ? shard : shard > 0 ? `:${shard}` : "";
  return `${step ?? ""}${part}#${attempt}`;
}

const ALARMING = /error|exception|fatal|panic|错误|异常|失败/i;
const NEAR_THE_END = 200;

/** The number of the line that most likely says why an attempt failed: its last alarming one, or else its last. */
export function errorLine(
  lines: Line[],
  { step, item, shard, number }: Origin & { number: number },
): number | undefined {
  const end = lines
    .filter((line) => line.step === step && line.item === item && line.shard === shard && line.attempt === number)
    .slice(-NEAR_THE_END);
  // The frames of a stack trace are indented, and often name an error too.
  return (end.findLast(({ text }) => ALARMING.test(text) && !/^\s/.test(text)) ?? end.at(-1))?.number;
}

/** Finds the text as it is typed, in any letter case. Splitting by it keeps the matches, at the odd places. */
export const finder = (text: string): RegExp => new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
