import openapiTS, { astToString } from "openapi-typescript";
import { expect, test } from "./fixtures.js";

test("the API's types are current (if not, run `make types`)", async ({ stack }) => {
  const types = await openapiTS(await stack.api("GET", "/openapi.json"), { defaultNonNullable: false });
  const text = `// Written by \`make types\` from the admin's OpenAPI document.\n${astToString(types, { formatOptions: { removeComments: true } })}`;
  expect(text).toMatchSnapshot(["schema.d.ts"]);
});
