/** Reads `2027-05-31 09:30`, with seconds or without, in the browser's zone. Gives RFC 3339, or what is wrong. */
export function readTime(text: string): { at: string } | { fault: "form" | "no_time" | "no_such_time" } {
  const plain = text.normalize("NFKC").trim();
  // As the API and the logs write it.
  const isZoned = /^\d{4}-\d\d-\d\dT[\d:.]{8,}(Z|[+-]\d\d:\d\d)$/.test(plain);
  const [, ...parts] = /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T]+(\d\d?):(\d\d)(?::(\d\d))?(.*))?$/.exec(plain) ?? [];
  if (parts.length === 0 || (parts[6] && !isZoned)) return { fault: "form" };
  if (!parts[3]) return { fault: "no_time" };
  const typed = parts.slice(0, 6).map((part) => Number(part ?? 0));
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = typed;
  const date = isZoned ? new Date(plain) : new Date(year, month - 1, day, hour, minute, second);
  // A Date turns 31 June into 1 July, and moves a time that the clocks skip.
  const exists = isZoned
    ? new Date(year, month - 1, day, 12).getDate() === day
    : [date.getFullYear(), date.getMonth() + 1, date.getDate(), date.getHours(), date.getMinutes()].join() ===
      typed.slice(0, 5).join();
  return exists && date.getTime() >= 0 ? { at: date.toISOString() } : { fault: "no_such_time" };
}

/** Parts a line at commas, semicolons and spaces, but keeps `"Lee, Ann" <ann@example.com>` whole. */
export function readList(text: string): string[] {
  const items = text.match(/(?:"[^"]*"|[^,;，；、])+/g) ?? [];
  return items.flatMap((item) => item.match(/[^\s<>][^<>@]*<[^<>]*>|\S+/g) ?? []);
}
