import type { Adjustment, LogEntry, Place, ServerInfo } from "../../hub/types";
import { isOnIn } from "../servers/places";

/** A failure's fix as one click. The log is of the past, so the fix may have been made since. */
export type Remedy =
  | { kind: "made"; text: string }
  | { kind: "adjust"; label: string; adjustment: Adjustment; place?: Place; text: string }
  | { kind: "resume"; label: string; place?: Place }
  | { kind: "secret"; label: string; name: string }
  | { kind: "signIn" | "edit" | "token"; label: string };

/** How the server stands now. */
export interface Present {
  info: ServerInfo;
  isPaused: boolean;
  storedSecrets: string[];
  /** The name of the host that called, if Usher knows that host. */
  host?: string;
}

/** Nothing for a fix that takes more than a click. */
export function remedyFor(record: LogEntry, present: Present): Remedy | undefined {
  const { info, isPaused, storedSecrets, host } = present;
  const { name, isEditable } = info;
  const fix = record.problem?.fix;
  switch (fix?.kind) {
    case "setSecret":
      if (storedSecrets.includes(fix.name)) return { kind: "made", text: "The secret is set now." };
      return { kind: "secret", label: `Set ${fix.name}`, name: fix.name };
    case "signIn":
      return { kind: "signIn", label: "Sign in" };
    case "edit":
      return isEditable ? { kind: "edit", label: "Edit" } : undefined;
    case "wait": {
      const seconds = fix.isForStart ? info.startSeconds : info.callSeconds;
      if (seconds >= fix.seconds) return { kind: "made", text: `It has ${seconds} s now.` };
      if (!isEditable) return undefined;
      const text = `${name} now has ${fix.seconds} s.`;
      return { kind: "adjust", label: `Allow ${fix.seconds} s`, adjustment: fix, text };
    }
    case "resume": {
      if (isPaused) return { kind: "resume", label: "Resume" };
      const pauses = info.pausedIn.filter((place) => (place.host ?? record.host) === record.host);
      if (pauses.length === 0) return { kind: "made", text: "It has been resumed." };
      // The log does not say which project a call came from.
      return pauses.length === 1 ? { kind: "resume", label: "Resume", place: pauses[0] } : undefined;
    }
    case "enable": {
      // If the host has it, then a project's switch refused the call, or this is mended.
      if (!host || isOnIn(info, record.host)) return undefined;
      const [label, text] = [`Switch on in ${host}`, `${name} is on in ${host}.`];
      const place = { host: record.host, project: null };
      return { kind: "adjust", label, adjustment: { kind: "enable", isOn: true }, place, text };
    }
    default:
  }
  if (record.problem?.cause === "token") return { kind: "token", label: "Go to the tokens" };
  if (record.problem?.cause !== "serverError" || record.arguments !== null) return undefined;
  if (info.controls.recordArguments) return { kind: "made", text: "Its arguments are recorded now." };
  const text = `Arguments to ${name} are now recorded.`;
  return {
    kind: "adjust",
    label: "Record arguments",
    adjustment: { kind: "recordArguments", isOn: true },
    text,
  };
}
