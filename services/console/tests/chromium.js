import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export function launchOptions() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const places = names.flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? places.find(existsSync);
  if (!executablePath) throw new Error("Chromium is not on PATH: install it, or set CHROMIUM to its path");
  // An emulated GPU costs more than all the rest of a test.
  return { executablePath, args: ["--disable-gpu"] };
}
