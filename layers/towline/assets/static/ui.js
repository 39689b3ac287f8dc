// Preact, htm, and the parts that every page is made of. Whatever they are given is rendered as text.
import { ago, localTime } from "./format.js";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "./hooks.js";
import { h, render } from "./preact.js";
import { t } from "./words.js";

export { render, useEffect, useLayoutEffect, useMemo, useRef, useState };
export const html = htm.bind(h);

const REFRESH_MS = 10_000;
const loaders = new Set();

export function refreshAll() {
  for (const load of loaders) load();
}

const ifVisible = (work) => () => {
  if (!document.hidden) work();
};
document.addEventListener("visibilitychange", ifVisible(refreshAll));

// The first click of a double click may move another button under the pointer.
function dropRepeatedClick(event) {
  if (event.detail > 1 && event.target.closest("button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}
document.addEventListener("click", dropRepeatedClick, true);

/** Loads when `keys` change, every `every` ms (0: never) while the tab shows, and after any action.
 *  A refresh keeps the last data until it has new data, so nothing on the page is rebuilt. */
export function useLoad(fetcher, keys = [], every = REFRESH_MS) {
  const key = JSON.stringify(keys);
  const [state, setState] = useState({});
  const latest = useRef();
  latest.current = fetcher;
  useEffect(() => {
    let turn = 0;
    let timer;
    const load = async () => {
      clearTimeout(timer);
      turn++;
      const mine = turn;
      const result = await latest.current().then(
        (data) => ({ data, error: null, at: Date.now() }),
        (error) => ({ error }),
      );
      if (mine !== turn) return;
      setState((old) => ({ ...(old.key === key && old), ...result, key }));
      if (every) timer = setTimeout(ifVisible(load), every);
    };
    loaders.add(load);
    load();
    return () => {
      turn++;
      clearTimeout(timer);
      loaders.delete(load);
    };
  }, [key, every]);
  return state.key === key ? state : {};
}

/** Runs one piece of work at a time, and keeps its error. */
export function useAction() {
  const [state, setState] = useState({});
  const running = useRef(false);
  const run = async (work) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error });
    }
    running.current = false;
  };
  return { ...state, run };
}

/** A submit handler that passes on the form's filled fields. */
export const submitted = (handle) => (event) => {
  event.preventDefault();
  const fields = [...new FormData(event.currentTarget)].map(([name, value]) => [name, value.trim()]);
  handle(Object.fromEntries(fields.filter(([, value]) => value)));
};

export function save(name, blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function Problem({ error }) {
  if (!error) return null;
  return html`<div class="note bad" role="alert">
    ${error.code && html`<code>${error.code}</code> `}${error.message}
    ${error.details?.length > 0 && html`<ul>${error.details.map((line) => html`<li>${line}</li>`)}</ul>`}
    ${error.original && html`<p lang="en"><small>${error.original}</small></p>`}
  </div>`;
}

/** Calls its child with the data of `useLoad`. */
export const Loaded = ({ from: { data, error }, children }) => html`
  <${Problem} error=${error} />
  ${data === undefined ? !error && html`<p class="empty">${t("loading")}</p>` : children(data)}`;

export const Card = ({ title, actions, children }) => html`
  <section class="card" aria-label=${title}>
    <header><h2>${title}</h2><div class="row">${actions}</div></header>
    ${children}
  </section>`;

export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;
export const Time = ({ at }) => at && html`<time datetime=${at} title=${at}>${localTime(at)}</time>`;
export const Ago = ({ at }) => at && html`<time datetime=${at} title=${localTime(at)}>${ago(at)}</time>`;

export const Tile = ({ label, value, hint, tone = "" }) => html`
  <div class="tile ${tone} ${value?.length > 10 ? "long" : ""}">
    <span>${label}</span><strong>${value}</strong><small>${hint}</small>
  </div>`;

export const Facts = ({ of }) => html`<dl class="facts">
  ${Object.entries(of).map(([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
</dl>`;

/** `columns` holds [heading, cell(row), class?]. On a phone each row becomes a block. */
export function Table({ columns, rows, id, empty }) {
  if (!rows.length) return html`<p class="empty">${empty}</p>`;
  const cells = (row) =>
    columns.map(([name, cell, kind]) => html`<td class=${kind} data-label=${name}><div>${cell(row)}</div></td>`);
  return html`<div class="scroll" tabindex="0"><table class="list">
    <thead><tr>${columns.map(([name, , kind]) => html`<th scope="col" class=${kind}>${name}</th>`)}</tr></thead>
    <tbody>${rows.map((row, index) => html`<tr key=${id ? id(row) : index}>${cells(row)}</tr>`)}</tbody>
  </table></div>`;
}

/** An input that the browser owns: `initial` is written only when it changes, so a refresh keeps typed text. */
export function Field({ label, initial = "", ...input }) {
  const element = useRef();
  useLayoutEffect(() => {
    element.current.value = initial;
  }, [initial]);
  return html`
    <label class="field"><span>${label}</span><input ref=${element} autocomplete="off" ...${input} /></label>`;
}

/** `options` holds [value, text]. */
export const Select = ({ label, options, value, onPick }) => html`
  <label class="field"><span>${label}</span>
    <select aria-label=${label} value=${value} onChange=${(event) => onPick(event.target.value)}>
      ${options.map(([each, text]) => html`<option key=${each} value=${each}>${text}</option>`)}
    </select>
  </label>`;

export function Modal({ title, onClose, isBusy, children }) {
  const element = useRef();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog.showModal();
    return () => dialog.close();
  }, []);
  const stayIfBusy = (event) => isBusy && event.preventDefault();
  return html`<dialog ref=${element} aria-label=${title} onClose=${onClose} onCancel=${stayIfBusy}>
    <h2>${title}</h2>${children}
  </dialog>`;
}

export const closeModal = (event) => event.target.closest("dialog").close();

/** Outside the page's own tree, so that no refresh closes it or changes what it shows. */
export function showDialog(Dialog, props) {
  const host = document.body.appendChild(document.createElement("div"));
  const onClose = () => {
    render(null, host);
    host.remove();
  };
  render(html`<${Dialog} ...${props} onClose=${onClose} />`, host);
}

/** `prepare` is run once. Its result goes to the child, which is then a function, and to `act`. */
function Question({ title, verb, back = t("cancel"), danger, prepare, act, onClose, children }) {
  const { busy, error, run } = useAction();
  const [prepared, setPrepared] = useState();
  useEffect(() => {
    if (prepare) run(() => prepare().then(setPrepared));
  }, []);
  const isReady = !prepare || prepared !== undefined;
  const answer = (fields) => run(() => (async () => act(fields, prepared))().then(onClose).finally(refreshAll));
  const content = () => (prepare ? children(prepared) : children);
  return html`<${Modal} title=${title} onClose=${onClose} isBusy=${busy && isReady}>
    <form class="stack" onSubmit=${submitted(answer)}>
      ${isReady ? content() : !error && html`<p class="dim">${t("loading")}</p>`}
      <${Problem} error=${error} />
      <div class="row end">
        <button type="button" disabled=${busy && isReady} onClick=${closeModal}>${back}</button>
        ${isReady && html`<button class=${danger ? "danger" : "primary"} aria-disabled=${busy}>${verb}</button>`}
      </div>
    </form>
  <//>`;
}

/** A button that asks first, and then calls `act` with the fields among its children, as they were when it asked. */
export const Ask = ({ label, primary, verb = label, ...question }) => html`
  <button type="button" class=${primary && "primary"} onClick=${() => showDialog(Question, { verb, ...question })}>
    ${label}</button>`;
