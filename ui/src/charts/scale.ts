/** Round values, zero among them, whose span covers all of `values`. */
export function ticks(values: number[]): number[] {
  const low = Math.min(0, ...values);
  const high = Math.max(low < 0 ? 0 : 1, ...values);
  const rough = Math.max(1, (high - low) / 4);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

/** `count` local days from `since`, which like each key is `YYYY-MM-DD`. */
export function calendar(since: string, count: number): { key: string; date: Date }[] {
  const [year = 0, month = 1, day = 1] = since.split("-").map(Number);
  return Array.from({ length: count }, (_, at) => ({
    key: new Date(Date.UTC(year, month - 1, day + at)).toISOString().slice(0, 10),
    date: new Date(year, month - 1, day + at, 12),
  }));
}
