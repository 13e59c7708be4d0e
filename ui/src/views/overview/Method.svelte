<script lang="ts">
  import Dialog from "../../components/Dialog.svelte";

  const { onclose }: { onclose: () => void } = $props();
</script>

<Dialog title="How this is measured" {onclose}>
  <p>
    <strong>Without Usher</strong> is what your host would have put in each request: every tool's name, description
    and schema, and each server's instructions. A host that defers tools by itself, such as Claude Code, Cursor
    or Codex, is compared with that instead: its list of names, and the definitions of the tools that were used.
  </p>
  <p>
    <strong>With Usher</strong> is Usher's own tools and instructions, plus every search result that it had given
    the agent by the end of the session.
  </p>
  <p>
    <strong>Saved</strong> is the difference, and is negative when Usher costs more. Totals count it once per session,
    although every request of the session carries it. Usher's own tools belong to no server, so the servers' parts
    add up to a little more than the total. Direct mode saves nothing.
  </p>
  <p>
    Tokens are counted with <code>cl100k_base</code>, and your model's count may differ. Usher cannot see a
    host's requests or its prompt cache, so this is context freed, not money saved.
  </p>
  <p>
    <strong>Memory</strong> is the resident memory of each relay, and of each server with its child processes.
  </p>
</Dialog>
