<!-- @component A list of texts, one input for each. An item that is a pair gets two. -->
<script lang="ts" generics="Item extends string | [string, string]">
  import Icon from "../../components/Icon.svelte";

  interface Props {
    label: string;
    /** What one item is called. */
    noun: string;
    items: Item[];
    blank: () => Item;
  }

  let { label, noun, items = $bindable(), blank }: Props = $props();
  let added = $state<number>();
</script>

<fieldset class="stack tight" aria-label={label}>
  <div class="line">
    <span class="grow label">{label}</span>
    <button type="button" class="link" onclick={() => (added = items.push(blank()) - 1)}>Add {noun}</button>
  </div>
  {#each items as item, at (at)}
    <div
      class="line"
      {@attach (row: HTMLElement) => (at === added ? row.querySelector("input")?.focus() : undefined)}
    >
      {#if typeof item === "string"}
        <input class="grow mono" aria-label="{noun} {at + 1}" bind:value={items[at]} />
      {:else}
        <input
          class="mono name"
          required
          aria-label="Name of {noun} {at + 1}"
          placeholder="Name"
          bind:value={item[0]}
        />
        <input
          class="grow mono"
          aria-label="Value of {noun} {at + 1}"
          placeholder="Value"
          bind:value={item[1]}
        />
      {/if}
      <button
        type="button"
        class="quiet"
        aria-label="Remove {noun} {at + 1}"
        onclick={() => items.splice(at, 1)}
      >
        <Icon name="close" />
      </button>
    </div>
  {/each}
</fieldset>

<style>
  .label {
    font-weight: 500;
  }

  .name {
    width: 36%;
  }
</style>
