<script lang="ts">
  import Dialog from "../../components/Dialog.svelte";

  const { onclose }: { onclose: () => void } = $props();
</script>

<Dialog title="How this is measured" {onclose}>
  <p>
    <strong>Without Usher</strong> is what your host would have put in each request: every tool's definition and
    each server's instructions, and the parts of results that Usher kept out. A host that defers tools by itself,
    such as Claude Code, Cursor or Codex, is compared with that instead: its list of names, and the tools that were
    used.
  </p>
  <p>
    <strong>With Usher</strong> is Usher's own tools, every server that keeps its own, and each search result that
    the agent had by the end of the session.
  </p>
  <p>
    <strong>Extra turns</strong> are the searches and retries that your host would not have made. Usher cannot see
    a host's requests, so it takes each turn to be one more request of 15,000 tokens in a session of four or more.
  </p>
  <p>
    Tokens are counted with <code>cl100k_base</code>. They are context freed, not money saved. Charts count a
    saving once per session, and a session counts on each day on which it is used.
  </p>
  <p>
    <strong>Memory</strong> is what the servers that a session never started held just after their last start,
    against the session's relays. <strong>Start-up</strong> is the quickest start of the slowest such server. A
    server that is called starts then, and its first call waits for that.
  </p>
</Dialog>
