const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[{}[\],:]|[^\s"{}[\],:]+/g;
const MOST_INDENTS = 12;

/** Lays JSON out for reading. `JSON.parse` would round numbers and drop a repeated key, and so hide what is sent. */
export function indent(json: string): string {
  let depth = 0;
  const newLine = () => "\n" + "  ".repeat(Math.min(depth, MOST_INDENTS));
  const laidOut = (json.match(TOKEN) ?? []).map((token) => {
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") depth -= 1;
    if (token === "{" || token === "[" || token === ",") return token + newLine();
    if (token === "}" || token === "]") return newLine() + token;
    return token === ":" ? ": " : token;
  });
  return laidOut.join("");
}
