<script lang="ts">
  import Dialog from "../../components/Dialog.svelte";
  import Icon from "../../components/Icon.svelte";
  import { callUntil } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { Answer, ToolInfo, Place } from "../../hub/types";
  import FolderButton from "../hosts/FolderButton.svelte";
  import AnswerBox from "./AnswerBox.svelte";
  import { literal } from "./places";
  import { argumentsOf, fieldsOf } from "./schema";

  interface Props {
    server: string;
    tool: ToolInfo;
    /** Whose rules hold. */
    place: Place;
    onclose: () => void;
  }

  const { server, tool, place, onclose }: Props = $props();
  const task = new Task();
  const fields = $derived(fieldsOf(tool.inputSchema));
  const typed = $state<(string | undefined)[]>([]);
  /** Where it runs, if the place names no project. */
  let folder = $state<string | null>(null);
  let answer = $state.raw<Answer>();

  async function run(signal: AbortSignal) {
    answer = undefined;
    answer = await callUntil(signal, "tryTool", {
      name: server,
      place: folder ? { ...place, project: literal(folder) } : place,
      tool: tool.name,
      arguments: argumentsOf(fields, typed),
    });
  }
</script>

<Dialog title="Try {tool.name}" wide error={task.error} {onclose} onsubmit={() => task.run(run)}>
  {#if tool.description}<p class="muted">{tool.description}</p>{/if}
  {#each fields as { name, description, isRequired: required, kind, options, placeholder }, at (name)}
    <label class="field">
      <span>
        {name}
        {#if !required}<small>optional</small>{/if}
      </span>
      {#if kind === "choice"}
        <select {required} bind:value={typed[at]}>
          <option value=""></option>
          {#each options as option, position (position)}<option>{option}</option>{/each}
        </select>
      {:else if kind === "json"}
        <textarea class="mono" rows="2" {required} placeholder={placeholder || "JSON"} bind:value={typed[at]}
        ></textarea>
      {:else}
        <input
          inputmode={kind === "number" ? "decimal" : "text"}
          {required}
          {placeholder}
          bind:value={typed[at]}
        />
      {/if}
      {#if description}<small>{description}</small>{/if}
    </label>
  {/each}
  {#if answer}<AnswerBox {answer} />{/if}
  {#snippet actions()}
    <small class="grow">
      {tool.readOnly ? "This is a real call." : "This is a real call, and may change things."}
    </small>
    {#if !place.project}<FolderButton bind:project={folder} />{/if}
    <button type="button" onclick={onclose}>Close</button>
    <button class="primary" disabled={task.isBusy}>
      {#if task.isBusy}<Icon name="working" />{/if}Run
    </button>
  {/snippet}
</Dialog>

<style>
  p {
    max-height: 9em;
    overflow: auto;
    white-space: pre-wrap;
  }

  span small {
    font-weight: 400;
  }
</style>
