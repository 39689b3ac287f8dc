// The local API. A number is text in this page, so that it keeps its exact value.
import { parseExactly } from "./format.js";
import { sentence } from "./problems.js";
import { failure, has, t } from "./words.js";

const ID_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/** Is sent as a JSON number. */
export class Exact {
  constructor(text) {
    this.text = text.replace(/^\+/, "").replace(/^(-?)0+(?=\d)/, "$1");
  }
}

/** The service's own message is for programs. People get the code's words, or its problems'. */
class Refusal extends Error {
  constructor({ code, problems = [] }) {
    super();
    this.reason = code;
    this.problems = problems;
  }

  get message() {
    if (this.problems.length === 1) return sentence(this.problems[0]);
    return t(has(`code.${this.reason}`) ? `code.${this.reason}` : "code.FAILED");
  }

  get details() {
    return this.problems.length > 1 ? this.problems.map(sentence) : [];
  }
}

function written(value) {
  if (value instanceof Exact) return value.text;
  if (Array.isArray(value)) return `[${value.map(written)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const members = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return `{${members.map(([name, inner]) => `${JSON.stringify(name)}:${written(inner)}`)}}`;
}

function address(parts, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return `api/v1/${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams(given)}`;
}

async function reached(method, parts, query, body) {
  try {
    const response = await fetch(address(parts, query), { method, body });
    return [response, await response.blob()];
  } catch {
    throw failure(method === "GET" ? "noService" : "noAnswer");
  }
}

async function dataOf(response, content) {
  if (!content.type.startsWith("application/json")) {
    throw new Refusal({ code: response.status === 413 ? "TOO-LARGE" : "FAILED" });
  }
  const reply = parseExactly(await content.text());
  if (reply.code !== "200") throw new Refusal(reply);
  return reply.data;
}

export async function call(method, parts, query, body) {
  return dataOf(...(await reached(method, parts, query, body && !(body instanceof Blob) ? written(body) : body)));
}

export async function download(parts, query) {
  const [response, content] = await reached("GET", parts, query);
  return response.headers.has("Content-Disposition") ? content : dataOf(response, content);
}

export function randomId() {
  const digits = [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => ID_DIGITS[byte % ID_DIGITS.length]);
  return digits.join("").match(/.{4}/g).join("-");
}
