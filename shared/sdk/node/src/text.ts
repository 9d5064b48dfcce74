export const KIB = 1024;
export const MIB = 1024 * KIB;

const encoder = new TextEncoder();

/** Whether it may be an app, an instance or another token of a subject. */
export function isName(text: string): boolean {
  return /^[\w-]{1,64}$/.test(text);
}

/** The longest start of `text` that has at most `bytes` in UTF-8. */
export function head(text: string, bytes: number): string {
  if (text.length * 3 <= bytes) return text;
  return text.slice(0, encoder.encodeInto(text.slice(0, bytes + 1), new Uint8Array(bytes)).read);
}

/** Cuts visibly. Also mends lone surrogates, for which an admin would refuse the whole message. */
export function cut(text: string, limit: number): string {
  const bytes = Buffer.byteLength(text);
  if (bytes <= limit) return text.toWellFormed();
  const mark = `… [cut from ${bytes} bytes]`;
  return head(text, limit - Buffer.byteLength(mark)).toWellFormed() + mark;
}

/**
 * The lines of `text` without their endings, split at 16 KiB. Each drawing of a progress bar is a line, and so is an
 * empty text.
 */
export function* lines(text: string): Generator<string> {
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const drawings = line.split("\r").filter(Boolean);
    if (drawings.length === 0) yield "";
    for (let rest of drawings) {
      while (rest) {
        const piece = head(rest, 16 * KIB);
        yield piece.toWellFormed();
        rest = rest.slice(piece.length);
      }
    }
  }
}
