// The local API. A number is text in this page, so that it keeps its exact value.
import { t } from "./words.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const ID_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const quoted = (token) => (token[0] === '"' ? token : `"${token}"`);

export class Exact {
  constructor(typed) {
    this.text = typed
      .replace(/\s/g, "")
      .replace(",", ".")
      .replace(/^(-?)0+(?=\d)/, "$1");
  }
}

function written(value) {
  if (value instanceof Exact) return value.text;
  if (Array.isArray(value)) return `[${value.map(written)}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, inner]) => `${JSON.stringify(name)}:${written(inner)}`)}}`;
}

export const address = (parts, query = {}) =>
  `api/v1/${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`;

export async function call(method, parts, query, body) {
  const sent = { method, body: body && !(body instanceof Blob) ? written(body) : body };
  const response = await fetch(address(parts, query), sent).catch(() => Promise.reject(new Error(t("noService"))));
  if (response.status === 413) throw new Error(t("tooLarge"));
  const reply = JSON.parse((await response.text()).replace(TOKEN, quoted));
  if (reply.code === "VSL-DB-002") throw new Error(`${t("FILE_DAMAGED")}. ${reply.message}`);
  if (reply.code !== "200") throw new Error(`${t("refused")} ${reply.message}`);
  return reply.data;
}

export function randomId() {
  const digits = [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => ID_DIGITS[byte % ID_DIGITS.length]);
  return digits.join("").match(/.{4}/g).join("-");
}
