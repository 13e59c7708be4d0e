// Generated from the hub's operations by `cargo xtask types`. Do not edit.

export interface Operations {
  status: () => Status;
  memory: () => Memory;
  /** One server, or with no name all of them. */
  setPaused: (params: { name?: string | null; paused: boolean }) => null;
  /** Gives the faults that the relays will find. */
  reload: () => Array<string>;
  /** Starts each named server once, or all of them, with a `tested` event for each. */
  testServers: (params: { names: Array<string> }) => Array<Indexed>;
}

export type Event = { "kind": "changed", topics: Array<Topic>, } | { "kind": "tested", server: Indexed, };

export type Indexed = { name: string, tools: number, prompts: number, resources: number,
/**
 * Why it could not be indexed. Completes "Server X …".
 */
problem: string | null,
/**
 * Whether it was left alone on purpose, being paused or held.
 */
skipped: boolean,
/**
 * Tools that direct mode cannot list, each with the reason.
 */
unlistedTools: Array<string>, };

/**
 * Resident bytes, by process id.
 */
export type Memory = {
/**
 * Each relay alone.
 */
relays: { [key in number]: number },
/**
 * Each server with all its descendants, since `npx` and `uvx` only launch the real one.
 */
servers: { [key in number]: number }, hub: number, };

/**
 * A server as one session runs it.
 */
export type ServerCopy = {
/**
 * `None` for a remote server.
 */
pid: number | null, host: string, project: string, };

export type ServerStatus = { name: string, state: State,
/**
 * Completes "Server X …".
 */
problem: string | null, callsRunning: number, copies: Array<ServerCopy>, };

/**
 * A running relay.
 */
export type Session = { pid: number,
/**
 * The host's id, or else the name that it gave.
 */
host: string, project: string,
/**
 * The catalogs that it reads besides the user's own.
 */
catalogs: Array<string>, };

export type State = "asleep" | "starting" | "running" | "paused" | "off" | "failing";

export type Status = {
/**
 * The user's catalog, in its order.
 */
servers: Array<ServerStatus>, sessions: Array<Session>,
/**
 * Faults in whole files.
 */
problems: Array<string>, allPaused: boolean, today: Today, };

export type Today = { sessions: number, calls: number,
/**
 * Net of Usher's own cost, so it can be negative.
 */
freedPerRequest: number, };

export type Topic = "catalog" | "live" | "ledger";
