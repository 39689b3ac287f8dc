// The HTTP API. URLs are relative to the page, so a stage or a base path in front of it is kept.
import { parseExactly } from "./assets/format.js";
import { save } from "./assets/ui.js";
import { failure, t, wordFor } from "./assets/words.js";
import { sentence, whyNot } from "./wording.js";

const TOKEN = "towline.token";
const PATIENCE_MS = 35_000; // the gateway itself gives up after 29 s

export const session = {
  me: null,
  token: () => sessionStorage.getItem(TOKEN),
  begin: (token) => sessionStorage.setItem(TOKEN, token),
  end(error) {
    sessionStorage.removeItem(TOKEN);
    dispatchEvent(new CustomEvent("signedout", { detail: error }));
  },
};

/** A template tag that percent-encodes each ID. */
export const path = (texts, ...ids) => String.raw(texts, ...ids.map(encodeURIComponent));

export function withQuery(url, query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return text ? `${url}?${text}` : url;
}

/** It is put into the reader's language when it is shown. */
class Refusal extends Error {
  constructor(reply, isUnknown) {
    super();
    Object.assign(this, { reply, isUnknown, problems: reply.problems ?? [] });
    this.reason = reply.code;
    this.code = reply.code?.match(/^[A-Z]+-[A-Z]+-\d+$/)?.[0]; // only one that the manual lists is shown
  }

  get message() {
    if (this.isUnknown) return t("outcomeUnknown");
    if (this.problems.length) return this.problems.map(sentence).join(" ");
    return wordFor(`code.${this.reason}`, t("code.FAILED"));
  }

  get details() {
    return this.reply.data?.sources?.map?.((fault) => `${fault.sourceId}: ${whyNot(fault)}`);
  }

  /** The service's own words, where the catalogue has only general ones. */
  get original() {
    return !(this.problems.length || this.details) && this.reply.message;
  }
}

async function reached(method, url, body, parse) {
  const isFile = body instanceof Blob;
  const headers = { Authorization: `Bearer ${session.token()}` };
  if (body) headers["Content-Type"] = isFile ? "application/octet-stream" : "application/json";
  const request = { method, headers, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(url, { ...request, signal: AbortSignal.timeout(PATIENCE_MS) });
  // A refusal can come with HTTP 200, and is told from a file by its type.
  if (response.ok && response.headers.has("Content-Disposition")) return [200, { file: await response.blob() }];
  return [response.status, parse(await response.text())];
}

async function send(method, url, body, changes = method !== "GET", parse = JSON.parse) {
  const [status, reply] = await reached(method, url, body, parse).catch(() => [0, {}]);
  if (reply.file || reply.code === "200") return reply.file ?? reply.data;
  if (!(status || changes)) throw failure("noAnswer");
  const error = new Refusal(reply, changes && (!status || status >= 500));
  if (status === 401 && session.token()) session.end(error);
  throw error;
}

export const get = (url, query) => send("GET", withQuery(url, query));
export const getExactly = (url) => send("GET", url, undefined, false, parseExactly);
export const getIfThere = (url, query) =>
  get(url, query).catch((error) => {
    if (error.reason !== "NOT-FOUND") throw error;
    return null;
  });
export const post = (url, body = {}) => send("POST", url, body);
export const put = (url, body) => send("PUT", url, body);
export const dryRun = (url, body) => send("POST", url, body, false);

/** Follows the cursor until it has `most` items. `more` says whether any are left. */
export async function list(url, query = {}, most = Infinity) {
  const items = [];
  let cursor;
  do {
    const page = await get(url, { ...query, cursor, limit: Math.min(most - items.length, 500) });
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor && items.length < most);
  return { items, more: Boolean(cursor) };
}

export const download = async (name, url, query) => save(name, await get(url, query));
