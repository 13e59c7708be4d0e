/** One thing that the user can start, with whether it is under way and why it failed. */
export class Task {
  isBusy = $state(false);
  error = $state<string>();
  #controller: AbortController | undefined;

  /** Create it while a component starts. Work that takes the signal ends with the component. */
  constructor() {
    $effect(() => () => this.cancel());
  }

  async run(work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    [this.isBusy, this.error] = [true, undefined];
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) this.error = error instanceof Error ? error.message : String(error);
    }
    if (!signal.aborted) [this.isBusy, this.#controller] = [false, undefined];
  }

  cancel(): void {
    this.#controller?.abort();
    [this.isBusy, this.#controller] = [false, undefined];
  }
}
