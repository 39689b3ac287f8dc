// The HTTP API. URLs are relative to the page, so a stage or a base path in front of it is kept.
import { save } from "./assets/ui.js";

const TOKEN = "towline.token";

export const session = {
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

async function send(method, url, body) {
  const headers = { Authorization: `Bearer ${session.token()}`, ...(body && { "Content-Type": "application/json" }) };
  try {
    return await fetch(url, { method, headers, body: body && JSON.stringify(body) });
  } catch {
    throw new Error("Towline does not answer, so what you see may be out of date.");
  }
}

async function dataOf(response) {
  const reply = await response.json().catch(() => ({}));
  if (response.ok && reply.code === "200") return reply.data;
  const error = Object.assign(new Error(reply.message ?? `Towline answered HTTP ${response.status}.`), {
    code: reply.code,
    details: reply.data?.sources?.map?.((fault) => `${fault.sourceId}: ${fault.message}`),
  });
  if (response.status === 401) session.end(error);
  throw error;
}

export const get = (url, query) => send("GET", withQuery(url, query)).then(dataOf);
export const post = (url, body = {}) => send("POST", url, body).then(dataOf);
export const put = (url, body) => send("PUT", url, body).then(dataOf);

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

export async function download(name, url, query) {
  const response = await send("GET", withQuery(url, query));
  // A refusal can come with HTTP 200, and is told from a file by its type.
  if (!response.ok || response.headers.get("Content-Type")?.includes("json")) await dataOf(response);
  save(name, await response.blob());
}
