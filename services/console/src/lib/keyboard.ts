/** When the focused control is removed, focus goes to the nearest card, dialog or page that held it. */
export function keepFocus(): void {
  let chain: HTMLElement[] = [];
  addEventListener("focusin", (event) => {
    chain = event.composedPath().filter((node) => node instanceof HTMLElement);
  });
  new MutationObserver(() => {
    if (document.activeElement !== document.body || chain[0]?.isConnected) return;
    chain.find((node) => node.isConnected && node.getAttribute("tabindex") === "-1")?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

/** A held Enter would press a button again and again, and then whatever gets the focus next. */
export function ignoreHeldEnter(): void {
  addEventListener("keydown", (event) => {
    const presses = event.target instanceof HTMLButtonElement || event.target instanceof HTMLInputElement;
    if (event.key === "Enter" && event.repeat && presses) event.preventDefault();
  });
}
