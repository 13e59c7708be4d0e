import type { Place, ServerInfo } from "../../hub/types";

export const keyOf = ({ host, project }: Place): string => JSON.stringify([host?.toLowerCase(), project]);

/** A path as a catalog writes it, where `${` would open a placeholder. */
export const literal = (path: string): string => path.replaceAll("${", () => "$${");

/** A folder's own name. An import writes `/.` after one whose subfolders are not meant. */
export function folderName(path: string): string {
  return path.split(/[/\\]/).findLast((part) => part !== "" && part !== ".") ?? path;
}

/** "Cursor", "project blog" or "Cursor, project blog". */
export function describe({ host, project }: Place, hostName: (id: string) => string): string {
  const parts = [host && hostName(host), project && `project ${folderName(project)}`];
  return parts.filter(Boolean).join(", ") || "every host";
}

/** Whether a host sees a server, but for the projects in which that differs. */
export function isOnIn({ switches, isInOtherHosts }: ServerInfo, host: string): boolean {
  return (
    switches.findLast(({ place }) => keyOf(place) === keyOf({ host, project: null }))?.isOn ?? isInOtherHosts
  );
}

export function distinct(places: Place[]): Place[] {
  return [...new Map(places.map((place) => [keyOf(place), place])).values()];
}
