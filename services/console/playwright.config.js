import { defineConfig } from "@playwright/test";

const browser = {
  locale: "en-US",
  timezoneId: "Europe/Berlin",
  viewport: { width: 1400, height: 900 },
  contextOptions: { reducedMotion: "reduce" },
  screenshot: "only-on-failure",
};
// This channel speaks WebDriver BiDi, and so needs no patched Firefox. Playwright is held at 1.64 for it: later
// versions send `emulation.setMediaFeaturesOverride`, which Firefox ESR 153 does not know.
const firefox = { ...browser, browserName: "firefox", channel: "moz-firefox" };

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 30_000 },
  snapshotPathTemplate: "src/api/{arg}{ext}",
  projects: [
    { name: "unit", testMatch: "*.test.js" },
    { name: "browser", testMatch: "*.spec.js", use: browser },
    { name: "firefox", testMatch: "*.spec.js", use: firefox },
    { name: "firefox-short", testMatch: "*.spec.js", grep: /@firefox/, use: firefox },
  ],
});
