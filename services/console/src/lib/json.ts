// Browsers that lack these two round a large whole number, as JSON.parse always does.
type Reviver = (key: string, value: unknown, context?: { source?: string }) => unknown;
const { rawJSON } = JSON as { rawJSON?(text: string): unknown };

const exactly: Reviver = (_, value, { source = "" } = {}) =>
  /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value;

/** For users' own JSON, in which a number can be an ID of 19 digits. Such a one becomes a bigint. */
export const readJson = (text: string): unknown =>
  JSON.parse(text, rawJSON && /\d{16}/.test(text) ? exactly : undefined);

export const writeJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, (_, inner) => (typeof inner === "bigint" ? rawJSON?.(String(inner)) : inner), indent);
