// Drives `usher serve` with the official TypeScript SDK, and prints what came back.
// Usage: node client.mts USHER legacy|modern '[["tool", {arguments}], …]'
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [usher = "usher", era, steps = "[]"] = process.argv.slice(2);
const client = new Client(
  { name: "typescript-sdk", version: "1" },
  { versionNegotiation: { mode: era === "modern" ? "auto" : "legacy" } },
);
const env = process.env as Record<string, string>;
await client.connect(new StdioClientTransport({ command: usher, args: ["serve"], env }));

const { tools } = await client.listTools();
const results: unknown[] = [];
for (const [name, args] of JSON.parse(steps) as [string, Record<string, unknown>][]) {
  results.push(await client.callTool({ name, arguments: args }));
}
console.log(JSON.stringify({ era: client.getProtocolEra(), tools: tools.length, results }));
await client.close();
