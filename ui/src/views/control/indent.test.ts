import { expect, test } from "vitest";
import { indent } from "./indent";

test("only the spacing changes", () => {
  const given = String.raw`{"n":1.10,"n":[12345678901234567890123,{}],"s":"a, \"b\": [c]"}`;
  const expected = String.raw`{
  "n": 1.10,
  "n": [
    12345678901234567890123,
    {}
  ],
  "s": "a, \"b\": [c]"
}`;
  expect(indent(given)).toBe(expected);
});
