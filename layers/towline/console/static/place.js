// Where the user is. It lives in the URL's fragment, so links, reloading and Back all work.
import { withQuery } from "./api.js";
import { useLayoutEffect, useState } from "./assets/ui.js";

export const link = (view, query) => withQuery(`#${view}`, query);
export const go = (view, query) => location.assign(link(view, query));

/** Stays in this view, and leaves no step for Back. */
export const refine = (query) => location.replace(link(location.hash.slice(1).split("?")[0], query));

export function usePlace() {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const moved = () => setHash(location.hash);
    addEventListener("hashchange", moved);
    return () => removeEventListener("hashchange", moved);
  }, []);
  const [view, query] = hash.slice(1).split("?");
  return { view, query: Object.fromEntries(new URLSearchParams(query)) };
}
