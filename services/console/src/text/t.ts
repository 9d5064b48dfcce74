import { language } from "../lib/preferences";
import { labels } from "./labels";
import { sentences } from "./sentences";

const chinese = { ...labels, ...sentences };

/** An English text that has a translation. `one|many` is chosen by the value `n`. */
export type Text = keyof typeof chinese;

export const isChinese = (): boolean => language.get() === "zh";
/** Some of the server's texts stay in English, whatever language was asked for. */
export const langOf = (text: string): "en" | undefined => (/\p{Script=Han}/u.test(text) ? undefined : "en");
export const locale = (): string => (isChinese() ? "zh-CN" : "en");

// Not a library: Lingui adds 24 kB to the first download, FormatJS 34 kB and i18next 50 kB, to save these three lines.
export function t(text: Text, values: Record<string, string | number> = {}): string {
  const forms = (isChinese() ? chinese[text] : text).split("|");
  const form = forms.at(values.n === 1 ? 0 : -1) ?? text;
  return form.replace(/\{(\w+)\}/g, (_, name: string) => values[name]?.toLocaleString("en") ?? "");
}

export type Words = Record<string, readonly [english: string, chinese: string]>;

/** The words for one of the API's codes. A code that a later server adds is shown as it is. */
export function word(words: Words, code: string): string {
  return (Object.hasOwn(words, code) && words[code]?.[isChinese() ? 1 : 0]) || code;
}
