// The inputs of a form.
import { call } from "./api.js";
import { localText } from "./drafts.js";
import { decimal, instantOf, isDay, offsetAt, when } from "./shown.js";
import { Field, html, Problem, useLoad, useRef, useState } from "./ui.js";
import { t, wordFor } from "./words.js";

const DAYS = { type: "date", min: "1970-01-01", max: "9999-12-31" };

export const Input = ({ label, value, onValue, wide, ...input }) => html`
  <label class="field ${wide ? "wide" : ""}"><span>${label}</span>
    <input autocomplete="off" value=${value ?? ""} onInput=${(event) => onValue(event.target.value)} ...${input} />
  </label>`;

export const NumberInput = ({ value, ...input }) => html`
  <${Input} value=${value?.exact ? decimal(value.exact) : value} ...${input} />`;

/** The browser's own control would speak the browser's language, not the page's. */
export function FilePicker({ label, onFiles, ...input }) {
  const picked = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) onFiles(files);
  };
  return html`<label class="file">${label}<input type="file" onChange=${picked} ...${input} /></label>`;
}

/** The browser owns a date while it is typed: writing to it then would wipe it. */
export function Day({ label, value, onValue }) {
  const [initial] = useState(value?.slice(0, 10));
  return html`
    <${Field} ...${DAYS} label=${label} initial=${initial} onInput=${(event) => onValue(event.target.value)} />`;
}

/** It is also spelled out, since the browser may put the month first whatever the page's language. */
export function Moment({ label, value, onValue }) {
  const [initial] = useState(() => (!value || isDay(value) ? value : localText(instantOf(value)).slice(0, 16)));
  const [day, time = ""] = initial.split("T");
  const typed = useRef({ day, time });
  const change = (part) => (event) => {
    typed.current[part] = event.target.value;
    const { day, time } = typed.current;
    onValue(day && time ? `${day}T${time}:00${offsetAt(new Date(`${day}T${time}`))}` : day);
  };
  const zone = offsetAt(value && !isDay(value) ? instantOf(value) : new Date());
  return html`<div class="pair">
    <${Field} ...${DAYS} label=${label} initial=${day} onInput=${change("day")} />
    <${Field} type="time" label=${t("timeIn", { zone })} initial=${time} onInput=${change("time")} />
  </div>
  <small>${when(value)}</small>`;
}

export const Short = ({ label, value, onValue }) => html`
  <${Input} maxlength="256" label=${label} value=${value} onValue=${onValue} />`;

export const Long = ({ label, value, onValue }) => html`
  <label class="field"><span>${label}</span>
    <textarea rows="3" value=${value} onInput=${(event) => onValue(event.target.value)} />
  </label>`;

/** `options` holds [value, text]. */
export function Choice({ label, value, onValue, options, unlisted = value }) {
  const own = value && !options.some(([id]) => id === value) ? [[value, unlisted]] : [];
  return html`<label class="field"><span>${label}</span>
    <select aria-label=${label} value=${value ?? ""} onChange=${(event) => onValue(event.target.value)}>
      ${[["", "—"], ...own, ...options].map(([id, text]) => html`<option key=${id} value=${id}>${text}</option>`)}
    </select></label>`;
}

export function Priority({ label, value, onValue }) {
  const options = ["low", "normal", "high", "urgent"].map((word) => [word, t(`priority.${word}`)]);
  const unlisted = wordFor(`priority.${value.toLowerCase()}`, value);
  return html`<${Choice} label=${label} value=${value} onValue=${onValue} options=${options} unlisted=${unlisted} />`;
}

export function Reference({ kind, label, value, onValue }) {
  const { data, error } = useLoad(() => call("GET", ["choices"], { type: kind }), [kind], 0);
  const option = ({ id, words }) => {
    const number = t("numberIs", { id });
    return [id, (kind === "equipment" ? [...words, number] : [number, ...words]).join(" · ")];
  };
  return html`
    <${Choice} label=${label} value=${value} onValue=${onValue} options=${(data?.items ?? []).map(option)} />
    <${Problem} error=${error} />`;
}
