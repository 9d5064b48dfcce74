import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import * as codes from "../src/text/codes.ts";
import { labels } from "../src/text/labels.ts";
import { sentences } from "../src/text/sentences.ts";

const chinese = { ...labels, ...sentences };
const HAN = /\p{Script=Han}/u;

test("the English in the source and the Chinese have the same keys", () => {
  const files = readdirSync("src", { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  const source = files.map((file) => readFileSync(`src/${file}`, "utf8")).join("");
  const used = new Set([...source.matchAll(/\bt\(\s*"([^"]+)"/g)].map(([, text]) => text));
  expect([...used].sort()).toEqual(Object.keys(chinese).sort());
});

test("each translation is Chinese, and has its English's placeholders", () => {
  const placeholders = (text) => [...new Set(text.match(/\{\w+\}/g))].sort().join();
  const wrong = Object.entries(chinese).filter(
    ([english, text]) => !HAN.test(text) || placeholders(text) !== placeholders(english),
  );
  expect(wrong).toEqual([]);
});

test("each code has both languages, unless it is a product's name", () => {
  const pairs = Object.values(codes).flatMap(Object.values);
  const untranslated = pairs.filter(([english, text]) => !english || !HAN.test(text)).map(([english]) => english);
  expect(untranslated.sort()).toEqual(["Node.js", "PHP", "PowerShell", "Python", "Shell", "Slack", "Webhook"]);
});
