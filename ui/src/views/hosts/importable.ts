import type { HostStatus } from "../../hub/types";

/** The servers that the host still launches itself, and that an import would move. */
export const importable = (host: HostStatus) => [...new Set(host.files.flatMap((file) => file.importable))];
