/** The sidebar, in order. Each entry has the name and the icon of its first view, and the others are tabs beside that. */
export const SECTIONS = [
  ["Overview"],
  ["Servers", "Teams"],
  ["Hosts", "Serving"],
  ["Secrets"],
  ["Activity"],
  ["History"],
  ["Skills", "Worlds"],
  ["Settings"],
] as const;

export type ViewName = (typeof SECTIONS)[number][number];

export const sectionOf = (view: ViewName): readonly ViewName[] =>
  SECTIONS.find((views) => views.some((other) => other === view)) ?? [view];
