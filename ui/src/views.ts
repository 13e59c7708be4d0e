import Activity from "./views/Activity.svelte";
import History from "./views/History.svelte";
import Hosts from "./views/Hosts.svelte";
import Overview from "./views/Overview.svelte";
import Secrets from "./views/Secrets.svelte";
import Servers from "./views/Servers.svelte";
import Serving from "./views/Serving.svelte";
import Settings from "./views/Settings.svelte";
import Skills from "./views/Skills.svelte";
import Teams from "./views/Teams.svelte";
import Worlds from "./views/Worlds.svelte";

export const VIEWS = {
  Overview,
  Servers,
  Teams,
  Hosts,
  Serving,
  Secrets,
  Activity,
  History,
  Skills,
  Worlds,
  Settings,
};
