const LOCALE = "en-US";
const WHOLE = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });
const LIST = new Intl.ListFormat(LOCALE);
const DAY = new Intl.DateTimeFormat(LOCALE, { month: "short", day: "numeric" });
const TIME = new Intl.DateTimeFormat(LOCALE, { timeStyle: "medium", hourCycle: "h23" });

export const whole = (value: number) => WHOLE.format(value);
export const compact = (value: number) => COMPACT.format(value).replace("K", "k");
export const count = (value: number, noun: string, figure = whole) =>
  `${figure(value)} ${noun}${value === 1 ? "" : "s"}`;
export const list = (items: string[]) => LIST.format(items);
export const day = (date: Date) => DAY.format(date);
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Never rounds a little to nothing, or most to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  const isNearEnd = (share > 0 && share < 0.1) || (share > 0.99 && share < 1);
  return `${(share * 100).toFixed(isNearEnd ? 1 : 0)}%`;
}

export function bytes(value: number): string {
  const megabytes = value / 2 ** 20;
  return megabytes >= 1000 ? `${(megabytes / 1024).toFixed(1)} GB` : `${Math.round(megabytes)} MB`;
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1) return "<1 ms";
  return milliseconds < 999.5 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

export function moment(milliseconds: number, now = new Date()): string {
  const date = new Date(milliseconds);
  const time = TIME.format(date);
  return date.toDateString() === now.toDateString() ? time : `${day(date)}, ${time.slice(0, 5)}`;
}

/** A name that opens the text keeps its case: one of `names`, or one as in "github: it failed". */
export function sentence(text: string, names: string[] = []): string {
  const opensWithName = /^\S+: /.test(text) || names.some((name) => text.startsWith(`${name} `));
  const opened = opensWithName ? text : text.replace(/^./, (first) => first.toUpperCase());
  return /[.!?]$/.test(text) ? opened : `${opened}.`;
}

/** A failure's first line says what happened. The rest is the server's own output. */
export function splitProblem(problem: string): { cause: string; output: string } {
  const [cause = "", ...rest] = problem.split("\n");
  return { cause: sentence(cause), output: rest.join("\n") };
}
