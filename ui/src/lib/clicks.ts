/** For a button that goes when it is clicked. The next one moves into its place, and a double click would hit that. */
export const firstClickOnly = (act: () => void) => (event: MouseEvent) => {
  if (event.detail <= 1) act();
};
