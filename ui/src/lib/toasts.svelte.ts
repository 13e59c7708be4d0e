export interface Toast {
  text: string;
  isError?: boolean;
  action?: { label: string; run: () => Promise<unknown> };
}

const SHOWN_MS = 5000;
const MOST = 3;

class Toasts {
  all = $state.raw<Toast[]>([]);

  /** One with an error or an action stays until it is dismissed. */
  show(toast: Toast): void {
    this.all = [...this.all.slice(1 - MOST), toast];
    if (!toast.isError && !toast.action) setTimeout(() => this.dismiss(toast), SHOWN_MS);
  }

  dismiss(toast: Toast): void {
    this.all = this.all.filter((other) => other !== toast);
  }
}

export const toasts = new Toasts();

/** For an action with no place of its own to show a failure. */
export function attempt(work: Promise<unknown>, success?: Toast): void {
  work.then(
    () => success && toasts.show(success),
    (error: unknown) => toasts.show({ text: String(error), isError: true }),
  );
}
