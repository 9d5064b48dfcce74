import { expect } from "@playwright/test";
import axe from "axe-core";

/** Runs axe's usual rules, which are those of WCAG 2.1 AA and its best practices. An open dialog is checked alone. */
export async function expectAccessible(page, where) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(`${axe.source};0`);
  const faults = await page.evaluate(async () => {
    const { violations } = await window.axe.run(document.querySelector("dialog") ?? document, {
      resultTypes: ["violations"],
      preload: false,
    });
    return violations.flatMap(({ id, nodes }) =>
      nodes.slice(0, 3).map((it) => `${id}: ${it.html} ${it.failureSummary}`),
    );
  });
  expect.soft(faults, where).toEqual([]);
}
