import { useMemo } from "react";
import { writeJson } from "../../lib/json";
import { t } from "../../text/t";
import { Verbatim } from "../../ui/Verbatim";

const MOST_CHARACTERS = 200_000;

export function Json({ value }: { value: unknown }) {
  const text = useMemo(() => writeJson(value, 2), [value]);
  return (
    <>
      <Verbatim className="sample">{text.slice(0, MOST_CHARACTERS)}</Verbatim>
      {text.length > MOST_CHARACTERS && (
        <p className="hint">{t("Only the first {n} characters are shown.", { n: MOST_CHARACTERS })}</p>
      )}
    </>
  );
}
