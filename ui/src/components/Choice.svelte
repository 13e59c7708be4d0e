<!-- @component One of a few options, side by side. -->
<script lang="ts" generics="T">
  interface Props {
    label: string;
    options: readonly (readonly [value: T, text: string])[];
    value: T;
  }

  let { label, options, value = $bindable() }: Props = $props();
  const name = $props.id();
</script>

<div role="radiogroup" aria-label={label}>
  {#each options as [option, text] (text)}
    <label class={{ chosen: option === value }}>
      <input class="unseen" type="radio" {name} value={option} bind:group={value} />{text}
    </label>
  {/each}
</div>

<style>
  div {
    background: var(--sunken);
    border-radius: 8px;
    display: flex;
    flex: none;
    padding: 2px;
    width: fit-content;
  }

  label {
    border-radius: 6px;
    color: var(--muted);
    cursor: pointer;
    font-weight: 500;
    padding: 3px 10px;
    position: relative;
    white-space: nowrap;
  }

  .chosen {
    background: var(--surface);
    box-shadow: 0 0 0 1px var(--line);
    color: var(--text);
  }

  label:has(:focus-visible) {
    outline: 2px solid var(--accent);
  }
</style>
