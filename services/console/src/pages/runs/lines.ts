import type { Schema } from "../../api/client";

export type Line = Schema["LogEntry"] & { number: number };

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const COLOUR = /\u001b\[[\d;]*m/g;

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
    for (const { at, shard, attempt, source, text: whole } of entries) {
      for (const text of whole
        .replace(COLOUR, "")
        .replace(/\r?\n$/, "")
        .split(/\r?\n/)) {
        this.kept.push({ at, shard, attempt, source, text, number: ++this.total });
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

/** Finds the text as it is typed, in any letter case. Splitting by it keeps the matches, at the odd places. */
export const finder = (text: string): RegExp => new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
