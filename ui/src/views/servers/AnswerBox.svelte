<script lang="ts">
  import type { Answer } from "../../hub/types";
  import { count, duration } from "../../lib/format";

  const { answer }: { answer: Answer } = $props();
</script>

<div
  class="stack tight"
  role="status"
  {@attach (box: HTMLElement) => box.scrollIntoView({ block: "nearest" })}
>
  <div class="line">
    <span class="tag {answer.isError ? 'bad' : 'good'}">{answer.isError ? "Error" : "Result"}</span>
    <small>
      {answer.isCut ? "Only the start: " : ""}{count(answer.tokens, "token")}, {duration(answer.milliseconds)}
    </small>
  </div>
  <pre>{answer.text}</pre>
</div>

<style>
  pre {
    max-height: none;
  }
</style>
