<script lang="ts">
  import Switch from "../../components/Switch.svelte";
  import { call } from "../../hub/shell";
  import type { SkillRow } from "../../hub/types";
  import { count } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";

  const { skill, onopen }: { skill: SkillRow; onopen: () => void } = $props();
  const { name, standing } = $derived(skill);
</script>

<div class="line">
  <div class="grow">
    <div class="line">
      <button class="link" onclick={onopen}><span class="clip">{name}</span></button>
      {#if standing === "shadowed"}
        <span class="tag warn" title={skill.remark}>Shadowed</span>
      {:else if standing === "changed" || (standing === "served" && skill.remark)}
        <span class="tag bad" title={skill.remark}>Changed</span>
      {:else if skill.pinned}
        <span class="tag good">Pinned</span>
      {/if}
      <small class="clip">{skill.source}</small>
    </div>
    <p class="muted clip">{skill.description}</p>
  </div>
  <small class="number" title="The tokens of its SKILL.md, and its reads in the last 30 days">
    {count(skill.tokens, "token")}<br />{count(skill.reads, "read")}
  </small>
  <div class="switch">
    {#if standing !== "shadowed"}
      <Switch
        label="Serve {name}"
        isOn={standing === "served" || standing === "changed"}
        onchange={(on: boolean) => attempt(call("setSkillOn", { name, on }))}
      />
    {/if}
  </div>
</div>

<style>
  .switch {
    display: flex;
    flex: none;
    justify-content: end;
    width: 40px;
  }

  .number {
    flex: none;
  }
</style>
