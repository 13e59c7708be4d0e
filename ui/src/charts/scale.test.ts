import { expect, test } from "vitest";

import { calendar, ticks } from "./scale";

test("an axis is round, holds zero and covers losses", () => {
  expect(ticks([0, 73_000])).toEqual([0, 20_000, 40_000, 60_000, 80_000]);
  expect(ticks([-120, 310])).toEqual([-200, 0, 200, 400]);
  expect(ticks([-30])).toEqual([-30, -20, -10, 0]);
  expect(ticks([])).toEqual([0, 1]);
});

test("a calendar crosses the end of a year", () => {
  expect(calendar("2026-12-31", 2).map(({ key }) => key)).toEqual(["2026-12-31", "2027-01-01"]);
});
