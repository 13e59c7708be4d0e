<!-- @component A new server's values as the catalog will have them, each of which can be marked as a secret or not. -->
<script lang="ts">
  import type { Mark, ShownValue } from "../../hub/types";
  import { count } from "../../lib/format";

  interface Props {
    server: string;
    values: ShownValue[];
    open?: boolean;
    onmark: (mark: Mark) => void;
  }

  const { server, values, open = false, onmark }: Props = $props();
  const secrets = $derived(values.filter(({ isSecret }) => isSecret).length);
</script>

{#if values.length}
  <details {open}>
    <summary aria-label="Values of {server}">
      <small>{count(values.length, "value")}, {secrets || "none"} secret</small>
    </summary>
    {#each values as { label, text, isSecret }, position (position)}
      <div class="line">
        <small class="clip label" title={label}>{label}</small>
        <code class="grow clip muted" title={text}>{text}</code>
        <label class="check">
          <input
            type="checkbox"
            aria-label="{label} of {server} is a secret"
            checked={isSecret}
            onchange={(event) => onmark({ server, label, isSecret: event.currentTarget.checked })}
          />
          <small>Secret</small>
        </label>
      </div>
    {/each}
  </details>
{/if}

<style>
  details {
    margin: 2px 0 2px 24px;
  }

  .label {
    flex: none;
    width: 30%;
  }
</style>
