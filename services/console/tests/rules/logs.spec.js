import { button, expect, FIREFOX, field, runToEnd, shell, test } from "../fixtures.js";

const SCRIPT = String.raw`seq -f "step %g" 2000
echo "$(seq -s ' ' 1500) needle"
printf '\033[2K\033[1;31mValueError: no merchant\033[0m\n'
seq -f "cleaning up %g" 60
exit 1`;

test("a failed run opens at its error, and a search at its match", FIREFOX, async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/erring", shell(SCRIPT));
  const id = await runToEnd(stack, "demo/erring");
  const log = page.getByRole("log");
  for (const viewport of [
    { width: 1280, height: 720 },
    { width: 390, height: 740 },
  ]) {
    await page.setViewportSize(viewport);
    await visit("/cluster");
    await visit(`/runs/${id}`);
    await expect(log.getByText("ValueError: no merchant", { exact: true })).toBeInViewport({ ratio: 1 });
    await field(page, "Search the log").fill("needle");
    await expect(log.locator("mark")).toBeInViewport({ ratio: 1 });
    expect(await log.evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);
  }
});

test("Tab indents a script, and Escape lets it leave", async ({ page, visit, stack }) => {
  await stack.api("PUT", "/apps/demo/jobs/indented", shell("true"));
  await visit("/jobs/demo/indented/edit");
  await field(page, "Script").press("Tab");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Tab");
  await expect(field(page, "Params")).toBeFocused();
  await button(page, "Save").click();
  await expect(page).toHaveURL(/indented$/);
  expect((await stack.api("GET", "/apps/demo/jobs/indented")).script.source).toBe("  true");
});
