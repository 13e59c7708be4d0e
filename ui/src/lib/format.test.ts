import { expect, test } from "vitest";

import { bytes, compact, count, duration, moment, percent, sentence, splitProblem } from "./format";

test("figures are short but never misleading", () => {
  expect([0, 950, 41_240, 999_999, -1500].map(compact)).toEqual(["0", "950", "41.2k", "1M", "-1.5k"]);
  expect([0, 1e-5, 0.034, 0.5, 0.996, 0.9999, 1].map(percent).join(" ")).toBe(
    "0% <0.1% 3.4% 50% 99.6% >99.9% 100%",
  );
  expect([0.2, 12.4, 999.7].map(duration)).toEqual(["<1 ms", "12 ms", "1.0 s"]);
  expect([80 * 2 ** 20, 2 ** 31].map(bytes)).toEqual(["80 MB", "2.0 GB"]);
});

test("a time on another day carries its date", () => {
  const time = new Date(2027, 0, 2, 0, 5, 9);
  expect(moment(time.getTime(), time)).toBe("00:05:09");
  expect(moment(time.getTime(), new Date(2027, 0, 3))).toBe("Jan 2, 00:05");
});

test("a server's output is kept apart from the cause", () => {
  expect(splitProblem("exited\nline 1\nline 2")).toEqual({ cause: "Exited.", output: "line 1\nline 2" });
});

test("one of a thing is singular, and a name keeps its case", () => {
  expect([1, 1500].map((value) => count(value, "token", compact))).toEqual(["1 token", "1.5k tokens"]);
  const texts = ["it failed", "git: it failed", "time is off", "timers are off."];
  expect(texts.map((text) => sentence(text, ["time"]))).toEqual([
    "It failed.",
    "git: it failed.",
    "time is off.",
    "Timers are off.",
  ]);
});
