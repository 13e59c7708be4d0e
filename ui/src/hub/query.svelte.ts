import { listen } from "./shell";
import type { Topic } from "./types";

/**
 * Something read from the hub and kept current: it is read again when one of its topics changes, when any
 * state that `read` uses changes, and when the window regains focus. Create it while a component starts.
 */
export class Query<T> {
  /** The last answer, which stays while the next is on its way. */
  value = $state.raw<T>();
  error = $state<string>();
  #round = $state(0);
  #isReading = false;
  #isStale = false;

  constructor(topics: Topic[], read: () => Promise<T>) {
    $effect(() => {
      const round = this.#round;
      let isCurrent = true;
      const settle = (value: T | undefined, error?: string) => {
        if (!isCurrent) return;
        [this.value, this.error, this.#isReading] = [value, error, false];
        if (this.#isStale) this.#round = round + 1;
      };
      [this.#isReading, this.#isStale] = [true, false];
      read().then(settle, (error: unknown) => settle(this.value, String(error)));
      return () => (isCurrent = false);
    });
    $effect(() => {
      const stop = listen((news) => {
        const matters = news.kind === "changed" && news.topics.some((topic) => topics.includes(topic));
        if (matters || news.kind === "reconnected") this.refresh();
      });
      addEventListener("focus", this.refresh);
      return () => {
        stop();
        removeEventListener("focus", this.refresh);
      };
    });
  }

  /** However often this is called, one read is under way and at most one more follows. */
  refresh = (): void => {
    if (this.#isReading) this.#isStale = true;
    else this.#round += 1;
  };

  /** For what changes with no event. It rests while the window is in the background. */
  every(milliseconds: number): this {
    $effect(() => {
      const timer = setInterval(() => {
        if (document.hasFocus()) this.refresh();
      }, milliseconds);
      return () => clearInterval(timer);
    });
    return this;
  }
}
