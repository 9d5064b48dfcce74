import { defineConfig } from "@playwright/test";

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
    {
      name: "browser",
      testMatch: "*.spec.js",
      use: {
        locale: "en-US",
        timezoneId: "Europe/Berlin",
        viewport: { width: 1400, height: 900 },
        contextOptions: { reducedMotion: "reduce" },
        screenshot: "only-on-failure",
      },
    },
  ],
});
