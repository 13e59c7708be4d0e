import { svelte } from "@sveltejs/vite-plugin-svelte";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [svelte({ configFile: false })],
  // The content security policy allows no data: addresses, so nothing is inlined.
  build: { target: "safari16", assetsDir: "", assetsInlineLimit: 0, modulePreload: false },
  test: { css: true },
});
