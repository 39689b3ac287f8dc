// Filters that take effect as they are typed, so that a list is never of other filters than those on the screen.
import { html, Select, useLayoutEffect, useRef } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { refine } from "./place.js";

const UNREADABLE = "?";
const TYPING_PAUSE_MS = 250;

function isDay(text) {
  return /^[1-9]\d{3}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);
}

/** The input is written only when the address changes by other means. A browser gives a false date as none. */
export function Filter({ name, label, query, type = "search" }) {
  const element = useRef();
  const own = useRef({}).current;
  const value = query[name] ?? "";
  own.query = query;
  useLayoutEffect(() => {
    if (value !== own.applied) element.current.value = value === UNREADABLE ? "" : value;
    own.applied = value;
  }, [value]);
  useLayoutEffect(() => () => clearTimeout(own.timer), []);
  const apply = ({ target, type: event }) => {
    const typed = target.validity.badInput ? UNREADABLE : target.value.trim();
    const move = () => {
      own.applied = typed;
      refine({ ...own.query, [name]: typed });
    };
    clearTimeout(own.timer);
    if (typed === own.applied) return;
    if (type === "date" || event === "change") move();
    else own.timer = setTimeout(move, TYPING_PAUSE_MS);
  };
  return html`<label class="field"><span>${t(label)}</span>
    <input ref=${element} type=${type} autocomplete="off" max="9999-12-31" maxlength="256"
      onInput=${apply} onChange=${apply} onKeyUp=${apply} />
  </label>`;
}

/** `values` are worded by the catalogue, under `prefix`. */
export function Choice({ name, label, query, values, prefix }) {
  const options = [["", t("any")], ...values.map((each) => [each, t(`${prefix}.${each}`)])];
  const pick = (value) => refine({ ...query, [name]: value });
  return html`<${Select} label=${t(label)} options=${options} value=${query[name] ?? ""} onPick=${pick} />`;
}

export const Direction = ({ query }) => html`
  <${Choice} name="direction" label="direction" prefix="direction" values=${["RECEIVABLE", "PAYABLE"]}
    query=${query} />`;

export const PostedDays = ({ query }) => html`
  <${Filter} type="date" name="from" label="postedFrom" query=${query} />
  <${Filter} type="date" name="to" label="postedTo" query=${query} />`;

/** Its children, unless the days are no range. */
export function IfDays({ from, to, required, children }) {
  const fault = (key) => html`<p class="note bad" role="alert">${t(key)}</p>`;
  if ([from, to].some((day) => day && !isDay(day))) return fault("noSuchDay");
  if (from && to && from > to) return fault("daysOutOfOrder");
  return required && !(from && to) ? html`<p class="note">${t("chooseDays")}</p>` : children;
}

/** For a view that is opened with no days. */
export function lastMonth() {
  const now = new Date();
  const day = (months, date) => new Date(now.getFullYear(), now.getMonth() + months, date).toLocaleDateString("sv");
  return { from: day(-1, 1), to: day(0, 0) };
}

export const mentions = (wanted, ...texts) =>
  texts
    .join(" ")
    .toLowerCase()
    .includes(wanted?.toLowerCase() ?? "");
