/** A value that YAML takes for an alias or refuses, or that it cuts at a comma between braces. */
const SLIPS = [
  /^[ -]*(?:cron|schedule): +((?:[@?]|\*(?!\w)).*?) *(?: #.*)?$/im,
  /^ *schedule: *\{.*?\bcron: +((?:[@?]|\*(?!\w))[^:}\n]*?|[^"':}\n]+?,[^:}\n]+?) *(?:, *\w+:|\})/im,
];

/** The cron expression in a job's YAML that needs quotes and has none. */
export function unquotedCron(yaml: string): string | undefined {
  return SLIPS.map((slip) => slip.exec(yaml)?.[1]).find(Boolean);
}
