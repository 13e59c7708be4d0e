<!-- @component Shows `isOn` as given, and flips only when its owner says so: it never shows a change that failed. -->
<script lang="ts">
  const { label, isOn, onchange }: { label: string; isOn: boolean; onchange: (isOn: boolean) => void } =
    $props();
</script>

<button
  type="button"
  role="switch"
  aria-checked={isOn}
  aria-label={label}
  title={label}
  onclick={() => onchange(!isOn)}
></button>

<style>
  button {
    background: var(--edge);
    border: 0;
    border-radius: 9px;
    justify-content: start;
    min-height: 18px;
    padding: 2px;
    width: 31px;
  }

  button::before {
    background: var(--surface);
    border-radius: 50%;
    content: "";
    height: 14px;
    transition: translate 0.12s;
    width: 14px;
  }

  [aria-checked="true"] {
    background: var(--accent);
  }

  [aria-checked="true"]::before {
    translate: 13px;
  }
</style>
