import { type Store, store } from "./store";

function preference<T extends string>(name: string, choices: T[], usual: T, apply: (value: T) => void): Store<T> {
  const key = `jetjob.${name}`;
  const value = store(choices.find((choice) => choice === localStorage.getItem(key)) ?? usual);
  apply(value.get());
  value.subscribe(() => {
    localStorage.setItem(key, value.get());
    apply(value.get());
  });
  return value;
}

export const language = preference(
  "language",
  ["en", "zh"],
  navigator.language.startsWith("zh") ? "zh" : "en",
  (value) => document.documentElement.setAttribute("lang", value === "zh" ? "zh-CN" : "en"),
);

export const theme = preference(
  "theme",
  ["light", "dark"],
  matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
  (value) => document.documentElement.setAttribute("data-theme", value),
);
