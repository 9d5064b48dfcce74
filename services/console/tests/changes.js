/**
 * Counts the requests with which the loaded page changes something, and can hold one back. It stands between the page
 * and `fetch`, since WebDriver BiDi cannot let a request through and lose its answer.
 */
export async function watchChanges(page) {
  await page.evaluate(() => {
    const send = window.changes?.send ?? window.fetch.bind(window);
    const changes = { send, count: 0, holdsNext: false, release: undefined };
    window.changes = changes;
    window.fetch = async (url, init) => {
      if (!init.method || /\/(preview|plan)$/.test(url) || init.body?.includes('"dry_run":true'))
        return send(url, init);
      changes.count++;
      if (!changes.holdsNext) return send(url, init);
      changes.holdsNext = false;
      const loss = await new Promise((resolve) => Object.assign(changes, { release: resolve }));
      if (!loss) return send(url, init);
      if (loss === "answer") await send(url, init);
      throw new TypeError("the connection was lost");
    };
  });
  return {
    count: () => page.evaluate(() => window.changes.count),
    /** Holds the request that `press` causes. Gives a function that lets it go, or loses its `request` or `answer`. */
    async hold(press) {
      await page.evaluate(() => Object.assign(window.changes, { holdsNext: true, release: undefined }));
      await press();
      await page.waitForFunction(() => Boolean(window.changes.release));
      return (loss) => page.evaluate((loss) => window.changes.release(loss), loss);
    },
  };
}
