import { expect, test } from "vitest";

import css from "./theme.css?raw";

const GROUNDS = ["page", "surface", "sunken", "accent-soft", "danger-soft", "warning-soft"];
const INKS = ["text", "muted", "accent", "danger", "warning"];

function luminance(theme: string, name: string): number {
  const channels = new RegExp(`--${name}: #(..)(..)(..);`).exec(theme)?.slice(1) ?? [];
  const [red = NaN, green = NaN, blue = NaN] = channels
    .map((hex) => parseInt(hex, 16) / 255)
    .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(theme: string, ink: string, ground: string): number {
  const pair = [luminance(theme, ink) + 0.05, luminance(theme, ground) + 0.05];
  return Math.max(...pair) / Math.min(...pair);
}

test.each([0, 1])("theme %i meets WCAG AA", (position) => {
  const theme = css.split("prefers-color-scheme")[position] ?? "";
  for (const ground of GROUNDS) {
    for (const ink of INKS) expect(contrast(theme, ink, ground), `${ink} on ${ground}`).toBeGreaterThan(4.5);
  }
  expect(contrast(theme, "on-accent", "accent")).toBeGreaterThan(4.5);
  for (const mark of ["edge", "bar"]) expect(contrast(theme, mark, "surface"), mark).toBeGreaterThan(3);
});
