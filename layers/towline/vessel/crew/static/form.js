// One form for each of the ship's types. Only its button sends it, and saving twice writes one revision.
import { call } from "./api.js";
import { Content, Receipt, title, typeName } from "./content.js";
import { FORMS, forget, isChanged, keep, saveDraft, toEdit, withNames } from "./drafts.js";
import { Day, Long, Moment, Priority, Reference, Short } from "./fields.js";
import { Files } from "./files.js";
import { Lines, Readings } from "./lines.js";
import { rebased } from "./merge.js";
import { unambiguous } from "./shown.js";
import { Ask, html, Problem, useAction, useLayoutEffect, useRef, useState } from "./ui.js";
import { failure, t } from "./words.js";

const INPUTS = {
  text: Short,
  long: Long,
  day: Day,
  moment: Moment,
  priority: Priority,
  lines: Lines,
  readings: Readings,
};
const DATED_AHEAD = "VSL-DOC-006";
const CHANGED_MEANWHILE = "VSL-DOC-007";

export const draftTitle = (draft) => (draft.base ? title(draft) : typeName(draft.type));

export const Discard = ({ draft, onDiscarded }) => html`
  <${Ask} danger label=${t("discard")} back=${t("back")} title=${draftTitle(draft)} act=${async () => onDiscarded()}>
    <p>${t("discardMeans")}</p>
  <//>`;

function withNumber(fields, [name, at], exact) {
  const settled = (row, index) => {
    if (name === "values") return row.name === at ? { ...row, value: { exact } } : row;
    return index === Number(at) ? { ...row, quantity: { exact } } : row;
  };
  return { ...fields, [name]: fields[name].map(settled) };
}

const Theirs = ({ document, names, toCheck }) => html`<div class="note warn stack" role="alert">
  <b>${t("changedMeanwhile")}</b>
  ${toCheck?.length > 0 && html`<p>${t("bothChanged", { numbers: toCheck.join(", ") })}</p>`}
  ${document.cancelled && html`<p>${t("savingRevives")}</p>`}
  <details><summary>${t("theirVersion")}</summary>
    <div class="stack"><${Content} of=${document} names=${names} /></div>
  </details>
</div>`;

export function Form({ initial, onClose }) {
  const [draft, setDraft] = useState({ ...initial, unread: [] });
  const [unread] = useState(initial.unread ?? []);
  const [isKept, setIsKept] = useState(true);
  const [reading, setReading] = useState(0);
  const [isWaiting, setIsWaiting] = useState(false);
  const [theirs, setTheirs] = useState();
  const [settled, setSettled] = useState();
  const action = useAction();
  const error = action.error === settled ? null : action.error;
  const element = useRef();
  useLayoutEffect(() => setIsKept(keep(draft)), [draft]);
  const setFields = (change) => setDraft((old) => ({ ...old, fields: change(old.fields) }));
  const close = () => {
    forget(draft);
    onClose();
  };
  const mergeTheirs = async () => {
    const now = await call("GET", ["forms", draft.type, draft.id]);
    setDraft((old) => rebased(old, toEdit(now)));
    setTheirs(now);
  };
  const save = (confirmDate) =>
    action.run(async () => {
      const unreadable = element.current.querySelector("input:invalid");
      if (unreadable) throw failure("checkDate", { field: unreadable.labels[0].textContent.trim() });
      setIsWaiting(reading > 0);
      if (reading) return;
      await saveDraft(draft, confirmDate).then(close, (refusal) => {
        if (!refusal.reason) setDraft((old) => ({ ...old, sent: draft.fields }));
        if (refusal.reason !== CHANGED_MEANWHILE) throw refusal;
        return mergeTheirs();
      });
    });
  const [first] = error?.problems ?? [];
  const question = error?.problems?.find(({ kind }) => kind === "whichNumber");
  const answer = ({ number }) => {
    const settle = () => {
      setFields((old) => withNumber(old, question.path, number));
      setSettled(error);
    };
    return html`<button type="button" onClick=${settle}>${unambiguous(number)}</button>`;
  };
  const field = ([name, kind]) => {
    const label = t(draft.type === "work_completion" && name === "text" ? "workDone" : `field.${name}`);
    return html`<${INPUTS[kind] ?? Reference} key=${name + draft.base} draft=${draft} kind=${kind} label=${label}
      value=${draft.fields[name]} onValue=${(value) => setFields((old) => ({ ...old, [name]: value }))}
      onNames=${(more) => setDraft((old) => ({ ...old, names: withNames(old.names, more) }))}
      faultAt=${first?.path?.[0] === name ? Number(first.path[1]) : (draft.toCheck?.[0] ?? 0) - 1} />`;
  };
  const heading = draft.base ? t("editing", { title: title(draft) }) : t(`new.${draft.type}`);
  const isRejected = draft.state === "REJECTED";
  const leave = html`<button type="button" onClick=${close}>${t("close")}</button>`;
  const confirm = html`<div><button type="button" onClick=${() => save(true)}>${t("dateIsRight")}</button></div>`;
  return html`<section ref=${element} class="card sheet stack" aria-label=${heading}>
    <h1>${heading}</h1>
    ${isRejected && html`<${Receipt} of=${draft} />`}
    ${draft.withoutCode && html`<p class="note warn">${t("withoutCode", { numbers: draft.withoutCode })}</p>`}
    ${Object.entries(FORMS[draft.type]).map(field)}
    <${Files} files=${draft.fields.files} onBusy=${(more) => setReading((old) => old + more)}
      onUnread=${(change) => setDraft((old) => ({ ...old, unread: change(old.unread ?? []) }))}
      change=${(change) => setFields((old) => ({ ...old, files: change(old.files) }))} />
    ${reading > 0 && html`<p class="dim" role="status">${t(isWaiting ? "filesStillRead" : "readingFiles")}</p>`}
    ${unread.length > 0 && html`<p class="note warn">${t("filesNotRead", { names: unread.join(", ") })}</p>`}
    ${!isKept && html`<p class="note warn">${t("draftNotKept")}</p>`}
    ${theirs && html`<${Theirs} ...${theirs} toCheck=${draft.toCheck} />`}
    <${Problem} error=${error} />
    ${question && html`<div class="row">${question.choices.map(answer)}</div>`}
    ${error?.reason === DATED_AHEAD && confirm}
    <div class="row end">
      ${isChanged(draft) ? html`<${Discard} draft=${draft} onDiscarded=${close} />` : leave}
      <button type="button" class="primary" aria-disabled=${action.busy} onClick=${() => save(false)}>
        ${t(isRejected && !isChanged(draft) ? "sendAgain" : "save")}</button>
    </div>
  </section>`;
}
