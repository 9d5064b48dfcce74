import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The program that the environment's `variable` names, or else the first of `names` that is installed. */
export function findProgram(variable, names) {
  const directories = [...process.env.PATH.split(delimiter), "/usr/sbin"];
  const path =
    process.env[variable] ?? names.flatMap((name) => directories.map((dir) => join(dir, name))).find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on PATH: install it, or set ${variable} to its path`);
  return path;
}

export function launchOptions(browserName = "chromium") {
  if (browserName === "firefox") return { executablePath: findProgram("FIREFOX", ["firefox-esr", "firefox"]) };
  // An emulated GPU costs more than all the rest of a test.
  return {
    executablePath: findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]),
    args: ["--disable-gpu"],
  };
}
