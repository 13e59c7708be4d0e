// Turns a tool's JSON Schema into form fields, and what was typed into its arguments.

export interface Field {
  name: string;
  description: string;
  isRequired: boolean;
  /** Anything without a control of its own is typed as JSON. */
  kind: "text" | "number" | "choice" | "json";
  /** For a choice: each value as JSON. */
  options: string[];
  placeholder: string;
}

type Schema = Record<string, unknown>;

/** The schema is the server's, so any part of it may have any shape. */
const record = (value: unknown) => (typeof value === "object" && value !== null ? (value as Schema) : {});
const array = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export function fieldsOf(schemaText: string): Field[] {
  const root = record(JSON.parse(schemaText || "{}"));
  return Object.entries(record(root.properties)).map(([name, written]) => {
    const schema = simplified(record(written), root);
    const types = [schema.type].flat().filter((type) => type !== "null");
    const type = types.length === 1 ? types[0] : undefined;
    const options = type === "boolean" ? [true, false] : array(schema.enum);
    const kind = type === "string" ? "text" : type === "number" || type === "integer" ? "number" : "json";
    const example = type === "array" ? "[…]" : type === "object" ? "{…}" : "";
    return {
      name,
      description: typeof schema.description === "string" ? schema.description : "",
      isRequired: array(root.required).includes(name),
      kind: options.length ? "choice" : kind,
      options: options.map((option) => JSON.stringify(option)),
      placeholder: schema.default == null ? example : JSON.stringify(schema.default),
    };
  });
}

/** Sees through "this or null" and one local reference, which is how generated schemas say most things. */
function simplified(schema: Schema, root: Schema): Schema {
  const branches = array(schema.anyOf)
    .map(record)
    .filter((branch) => branch.type !== "null");
  const merged = { ...(branches.length === 1 ? branches[0] : {}), ...schema };
  const path = typeof merged.$ref === "string" ? merged.$ref.split("/").slice(1) : [];
  return path.length ? { ...path.reduce((at, key) => record(at[key]), root), ...merged } : merged;
}

/** JSON text, put together by hand so that a large number keeps its digits. An empty field is left out. */
export function argumentsOf(fields: Field[], typed: (string | undefined)[]): string {
  const members = fields.flatMap(({ name, kind }, position) => {
    const text = typed[position] ?? "";
    if (text === "") return [];
    if (kind !== "text" && !isJson(text, kind === "number")) {
      throw new Error(`The value of ${name} must be ${kind === "number" ? "a number" : "valid JSON"}.`);
    }
    return [`${JSON.stringify(name)}:${kind === "text" ? JSON.stringify(text) : text}`];
  });
  return `{${members.join(",")}}`;
}

function isJson(text: string, mustBeNumber: boolean): boolean {
  try {
    return typeof JSON.parse(text) === "number" || !mustBeNumber;
  } catch {
    return false;
  }
}
