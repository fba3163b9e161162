// Runs one lambda inside QuickJS. The reply is "O" and the output's JSON, or "F" and a fault's.
(limitsText) => {
  "use strict";
  const limits = JSON.parse(limitsText);
  const { parse, stringify, rawJSON } = JSON;
  const { isSafeInteger, isInteger, isFinite } = Number;
  const { writeLog, eval: evaluate } = globalThis;
  delete globalThis.writeLog;
  const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);

  function show(value) {
    if (typeof value !== "object" || value instanceof Error || value instanceof RegExp) return String(value);
    const readable = (_, part) => {
      if (part instanceof Set || part instanceof Map) return [...part];
      const lost = typeof part === "number" ? !isFinite(part) : typeof part === "bigint" || part === undefined;
      return lost ? String(part) : part;
    };
    try {
      return stringify(value, readable);
    } catch {
      return `[${kindOf(value)}]`;
    }
  }

  let logRoom = limits.log;
  function log(...values) {
    if (logRoom < 0) return;
    const text = `${values.map(show).join(" ")}\n`.slice(0, 2 * logRoom + 2).toWellFormed();
    logRoom -= [...text].length;
    writeLog(text);
  }
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  // Marsaglia's xorshift128 ("Xorshift RNGs", 2003). Two draws fill a double's 53 bits.
  function seedRandom(hex) {
    let [x, y, z, w] = [0, 8, 16, 24].map((start) => parseInt(hex.slice(start, start + 8), 16) | 0);
    function draw() {
      const t = x ^ (x << 11);
      x = y;
      y = z;
      z = w;
      return (w ^= (w >>> 19) ^ t ^ (t >>> 8));
    }
    Math.random = () => ((draw() >>> 5) * 2 ** 26 + (draw() >>> 6)) / 2 ** 53;
  }

  const isRounded = (value) => isInteger(value) && !isSafeInteger(value);
  const readExactly = (_, value, { source }) => (isRounded(value) && /^-?\d+$/.test(source) ? BigInt(source) : value);
  function writeExactly(_, value) {
    if (typeof value === "bigint") return rawJSON(String(value));
    // Written in full, such a number would pass for an exact integer.
    return isRounded(value) ? rawJSON(value.toExponential()) : value;
  }

  // JSON.stringify would turn each of these into null or {}, or leave it out, without a word.
  let needsExactWriting = false;
  const ancestors = [];
  const unfit = (what, remedy) => ({ path: "", problem: `is ${what}, which JSON cannot hold. ${remedy}` });
  function findFault(value) {
    switch (typeof value) {
      case "string":
      case "boolean":
        return null;
      case "number":
        if (isSafeInteger(value)) return null;
        if (isInteger(value)) needsExactWriting = true;
        return isFinite(value) ? null : unfit(value === value ? "infinite" : "NaN", "Give null instead.");
      case "bigint":
        needsExactWriting = true;
        return null;
      case "undefined":
        return unfit("undefined", "Check the spelling, or write `?? null` after it.");
      case "object":
        return value && findFaultInside(value);
      default:
        return unfit(`a ${typeof value}`, "Give data instead.");
    }
  }
  function findFaultInside(value) {
    if (ancestors.includes(value)) return unfit("a circular reference", "Give a copy or an id instead.");
    if (ancestors.length >= limits.nesting) return { limit: "nesting" };
    const isArray = Array.isArray(value);
    if (!isArray && value.constructor !== Object) {
      const kind = kindOf(value);
      if (kind === "Date" && !isFinite(+value)) return unfit("an invalid Date", "Give null instead.");
      if (kind === "Promise") return unfit("a Promise", "Write the code without `async`.");
      if (kind !== "Object" && !value.toJSON) return unfit(`a ${kind}`, "Make it an array or a plain object.");
    }
    ancestors.push(value);
    if (typeof value.toJSON === "function") {
      const fault = findFault(value.toJSON());
      if (fault) return fault;
    } else {
      const keys = isArray ? null : Object.keys(value);
      for (let i = 0, count = (keys ?? value).length; i < count; i++) {
        const key = isArray ? i : keys[i];
        const part = value[key];
        if (typeof part === "string" || isSafeInteger(part)) continue;
        const fault = findFault(part);
        if (fault) return { ...fault, path: `[${stringify(key)}]${fault.path}` };
      }
    }
    ancestors.pop();
    return null;
  }

  function inChunks(output) {
    if (!Array.isArray(output) || !output.length || output.toJSON) return [output];
    const chunks = [];
    for (let at = 0; at < output.length; at += limits.chunk) chunks.push(output.slice(at, at + limits.chunk));
    return chunks;
  }

  return (code, input, hasLongNumbers, seed) => {
    try {
      seedRandom(seed);
      const output = evaluate(code)(parse(input, hasLongNumbers ? readExactly : undefined)) ?? null;
      const fault = findFault(output);
      if (fault) return "F" + stringify({ limit: fault.limit, message: `output${fault.path} ${fault.problem}` });
      const parts = inChunks(output).map((part) => stringify(part, needsExactWriting ? writeExactly : undefined));
      const text = parts.join("\n");
      return text.length > limits.output ? 'F{"limit": "output"}' : "O" + text;
    } catch (error) {
      if (error === null || (error instanceof InternalError && error.message === "out of memory")) {
        return 'F{"limit": "memory"}';
      }
      const message = error instanceof Error ? String(error) : `The code threw ${show(error)}.`;
      return "F" + stringify({ message: message.slice(0, limits.log).toWellFormed(), stack: String(error?.stack) });
    }
  };
};
