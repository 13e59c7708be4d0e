import { Query } from "./query.svelte";
import { call } from "./shell";

/** Memory changes with no event to say so. */
export const watchMemory = () => new Query(["live"], () => call("memory")).every(30_000);
