import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Removed when the test ends. */
export function scratch(t) {
  const folder = mkdtempSync(join(tmpdir(), "jetjob-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}
