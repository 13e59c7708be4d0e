<script lang="ts">
  import { type IconName, PATHS } from "./icons";

  const { name, size = 16 }: { name: IconName; size?: number } = $props();
</script>

<svg class={{ spins: name === "working" }} viewBox="0 0 16 16" width={size} height={size} aria-hidden="true">
  <path d={PATHS[name]} />
</svg>

<style>
  svg {
    fill: none;
    flex: none;
    stroke: currentColor;
    stroke-linecap: round;
    stroke-linejoin: round;
    stroke-width: 1.4;
  }

  .spins {
    animation: spin 0.9s linear infinite;
  }

  @keyframes spin {
    to {
      rotate: 1turn;
    }
  }
</style>
