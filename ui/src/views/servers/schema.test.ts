import { expect, test } from "vitest";

import { argumentsOf, fieldsOf } from "./schema";

const fields = fieldsOf(
  JSON.stringify({
    $defs: { State: { enum: ["open", "closed"] } },
    required: ["title"],
    properties: {
      title: { type: "string" },
      id: { anyOf: [{ type: "integer" }, { type: "null" }] },
      state: { $ref: "#/$defs/State" },
      draft: { type: ["boolean", "null"] },
      labels: { type: "array" },
      odd: 7,
    },
  }),
);

test("each property gets the control that fits it", () => {
  expect(fields.map(({ kind }) => kind)).toEqual(["text", "number", "choice", "choice", "json", "json"]);
  expect(fields.filter(({ isRequired }) => isRequired).map(({ name }) => name)).toEqual(["title"]);
  expect(["", "null", "[]", '{"properties":3}'].flatMap(fieldsOf)).toEqual([]);
});

test("what is typed becomes exact JSON", () => {
  expect(argumentsOf(fields, ['a "b"', "9007199254740993", '"open"', "", "[1]"])).toBe(
    '{"title":"a \\"b\\"","id":9007199254740993,"state":"open","labels":[1]}',
  );
  expect(() => argumentsOf(fields, ["", '"1"'])).toThrow("id must be a number");
  expect(() => argumentsOf(fields, ["", "", "", "", '1,"title":2'])).toThrow("labels must be valid JSON");
});
