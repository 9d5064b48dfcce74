import type { Parse } from "./context.js";
import { causeOf } from "./errors.js";

/** The inputs, item and output of one attempt, between JSON and a handler's values. */
export class StepData {
  /** As JSON. */
  output: string | undefined;
  readonly #inputs: string | undefined;
  readonly #item: string | undefined;
  #parsed: Record<string, unknown> | undefined;

  /** Both are JSON. A plain job has neither. */
  constructor(inputs?: string, item?: string) {
    this.#inputs = inputs;
    this.#item = item;
  }

  input<T>(name: string, parse?: Parse<T>): T {
    const all = this.#all();
    if (!Object.hasOwn(all, name)) {
      throw new Error(`"${name}" is not an input of this step, which has ${Object.keys(all).join(", ") || "none"}`);
    }
    return read(`the input "${name}"`, all[name], parse);
  }

  inputs<T>(parse?: Parse<T>): T {
    return read("the inputs", this.#all(), parse);
  }

  item<T>(parse?: Parse<T>): T {
    if (this.#item === undefined) throw new Error("there is no item: this is not a step with for_each");
    return read("the item", JSON.parse(this.#item), parse);
  }

  setOutput(value: unknown): void {
    if (this.#inputs === undefined) return;
    try {
      const json: string | undefined = JSON.stringify(value, refuseLoss);
      if (json === undefined) throw new TypeError(`its type is ${typeof value}`);
      this.output = json;
    } catch (error) {
      throw new TypeError(`the output cannot be made JSON: ${causeOf(error)}`);
    }
  }

  #all(): Record<string, unknown> {
    if (this.#inputs === undefined) throw new Error("there are no inputs: this is not a step of a workflow");
    this.#parsed ??= JSON.parse(this.#inputs) as Record<string, unknown>;
    return this.#parsed;
  }
}

function read<T>(what: string, value: unknown, parse: Parse<T> | undefined): T {
  try {
    return parse ? parse(value) : (value as T);
  } catch (cause) {
    throw new TypeError(`cannot read ${what}: ${causeOf(cause)}`, { cause });
  }
}

/** Throws at what `JSON.stringify` would write as null, as `{}`, or as text that an admin cannot read. */
function refuseLoss(key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`it has ${value}`);
  if (value instanceof Map || value instanceof Set || value instanceof Promise) {
    throw new TypeError(`it has a ${value.constructor.name}`);
  }
  if (!key.isWellFormed() || (typeof value === "string" && !value.isWellFormed())) {
    throw new TypeError("it has a lone surrogate");
  }
  return value;
}
