export const writeLabels = (labels: object): string =>
  Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .join(", ");

/** Reads `a=b, c=d`. Gives nothing if that is not its form, or if a name comes twice. */
export function readLabels(text: string): Record<string, string> | undefined {
  const items = text.split(/[,，]/).filter((item) => item.trim());
  const pairs = items.flatMap((item) => {
    const [, name, value] = /^\s*([^\s=]+)\s*=\s*([^\s=]+)\s*$/.exec(item) ?? [];
    return name && value ? [[name, value]] : [];
  });
  const labels = Object.fromEntries(pairs);
  return Object.keys(labels).length === items.length ? labels : undefined;
}

export const hasAll = (labels: Record<string, string>, wanted: Record<string, string>): boolean =>
  Object.entries(wanted).every(([name, value]) => labels[name] === value);
