<!-- @component A server's state, as a mark and a word. Asleep is as healthy as running. -->
<script lang="ts">
  import type { State } from "../hub/types";

  const { state }: { state: State } = $props();
  const WORDS: Record<State, [word: string, meaning: string]> = {
    asleep: ["Asleep", "Ready. It starts when an agent calls it."],
    starting: ["Starting", "A session is starting it."],
    running: ["Running", "A session is using it."],
    paused: ["Paused", "Its calls are refused."],
    off: ["Off", "No host sees it."],
    failing: ["Failing", "It needs your attention."],
  };
</script>

<span class={state} title={WORDS[state][1]}>{WORDS[state][0]}</span>

<style>
  span {
    align-items: center;
    color: var(--muted);
    display: inline-flex;
    flex: none;
    gap: 7px;
  }

  span::before {
    border: 1.5px solid var(--mark, var(--edge));
    border-radius: 50%;
    box-sizing: border-box;
    content: "";
    height: 9px;
    width: 9px;
  }

  .asleep {
    --mark: var(--accent);
  }

  .running,
  .starting {
    --mark: var(--accent);
  }

  .paused {
    --mark: var(--warning);
  }

  .failing {
    --mark: var(--danger);
  }

  .running,
  .paused,
  .failing {
    color: var(--mark);
  }

  :is(.running, .paused, .failing)::before {
    background: var(--mark);
  }
</style>
