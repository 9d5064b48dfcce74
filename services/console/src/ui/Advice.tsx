import { Prose } from "./Prose";
import { Verbatim } from "./Verbatim";

/** A sentence of the server's. The lines after its first are something to copy, such as YAML. */
export function Advice({ text, runs }: Parameters<typeof Prose>[0]) {
  const [first = "", ...rest] = text.trimEnd().split("\n");
  return (
    <>
      <p>
        <Prose text={first} runs={runs} />
      </p>
      {rest.length > 0 && <Verbatim className="sample">{rest.join("\n")}</Verbatim>}
    </>
  );
}
