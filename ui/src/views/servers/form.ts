import type { ServerForm } from "../../hub/types";

export const blankForm = (): ServerForm => ({
  name: "",
  summary: "",
  instructions: "",
  command: "",
  args: [],
  workingDirectory: "",
  env: [],
  url: "",
  headers: [],
  only: [],
  deny: [],
  ask: [],
});

/** The form without the fields of the other kind of server, and without empty rules. */
export function finished(form: ServerForm, isRemote: boolean): ServerForm {
  const [only = [], deny = [], ask = []] = [form.only, form.deny, form.ask].map((rules) =>
    rules.filter((rule) => rule.trim()),
  );
  const other = isRemote
    ? { command: "", args: [], workingDirectory: "", env: [] }
    : { url: "", headers: [] };
  return { ...form, ...other, name: form.name.trim(), only, deny, ask };
}
