import type { ComponentProps } from "react";

/** Text with its own line breaks. It scrolls when it is long, so the keyboard must be able to reach it. */
export function Verbatim(props: ComponentProps<"pre">) {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: see above
  return <pre tabIndex={0} {...props} />;
}
