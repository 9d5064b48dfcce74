const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Reads a duration as the API writes it, such as `1h 30m`. */
export function periodMs(text: string): number | undefined {
  if (!/^(\s*\d+(ms|[dhms]))+$/.test(text)) return undefined;
  const terms = [...text.matchAll(/(\d+)(ms|[dhms])/g)];
  return terms.reduce((sum, [, count, unit]) => sum + Number(count) * UNITS[unit as keyof typeof UNITS], 0);
}

/** A length of time in at most `most` adjacent units. */
export function periodParts(ms: number, most: number): [number, keyof typeof UNITS][] {
  const parts: [number, keyof typeof UNITS][] = [];
  let rest = Math.max(0, Math.round(ms));
  for (const [unit, size] of Object.entries(UNITS) as [keyof typeof UNITS, number][]) {
    if (parts.length || rest >= size) parts.push([Math.floor(rest / size), unit]);
    rest %= size;
  }
  return parts.length ? parts.slice(0, most).filter(([count]) => count > 0) : [[0, "ms"]];
}
