// Replays or dismisses every open case that a filter matches: a dry run, a reason, then progress.
import { get, path, post } from "./api.js";
import { count, plural } from "./assets/format.js";
import {
  closeModal,
  html,
  Loaded,
  Modal,
  Problem,
  refreshAll,
  submitted,
  useAction,
  useEffect,
  useLoad,
  useState,
} from "./assets/ui.js";
import { Reason } from "./parts.js";

const VERBS = { replay: "Replay", dismiss: "Dismiss" };

function Progress({ started }) {
  const [finished, setFinished] = useState(false);
  const { data, error } = useLoad(() => get(path`ops/v1/bulk/${started.bulkId}`), [], finished ? 0 : 1000);
  const { status, total, done, closed } = data ?? started;
  const stop = useAction();
  useEffect(() => {
    if (status === "RUNNING") return;
    setFinished(true);
    refreshAll();
  }, [status]);
  const tried = `${count(done)} of ${count(total)} tried`;
  const texts = {
    RUNNING: `${tried}. This goes on if you close the page.`,
    DONE: `Done: ${count(closed)} closed, ${count(done - closed)} still open.`,
    CANCELLED: `Stopped: ${tried}, ${count(closed)} closed. Cases that were under way are finished.`,
    FAILED: `Failed: ${tried}, ${count(closed)} closed. A case says why.`,
  };
  const cancel = () => stop.run(() => post(path`ops/v1/bulk/${started.bulkId}/cancel`, {}));
  return html`<div class="stack">
    <progress aria-label="Progress" max=${total || 1} value=${status === "DONE" ? total || 1 : done}></progress>
    <p role="status">${texts[status]}</p>
    <${Problem} error=${stop.error ?? error} />
    <div class="row end">
      ${status === "RUNNING" && html`<button class="danger" aria-disabled=${stop.busy} onClick=${cancel}>Stop</button>`}
      <button onClick=${closeModal}>Close</button>
    </div>
  </div>`;
}

function Order({ action, filter, onStart }) {
  const order = (reason, dryRun) => post("ops/v1/bulk", { ...filter, action, reason, dryRun });
  const dryRun = useLoad(() => order("Dry run", true), [], 0);
  const { busy, error, run } = useAction();
  const scope = Object.values(filter).filter(Boolean).join(", ") || "any cause";
  const start = ({ reason }) => run(() => order(reason, false).then(onStart));
  return html`<form class="stack" onSubmit=${submitted(start)}>
    <${Loaded} from=${dryRun}>${({ total }) => html`
      <p class="note">Dry run: this would ${action} <strong>${plural(total, "open case")}</strong> (${scope}).</p>`}<//>
    <${Reason} />
    <${Problem} error=${error} />
    <div class="row end">
      <button type="button" onClick=${closeModal}>Cancel</button>
      <button class=${action === "dismiss" ? "danger" : "primary"} disabled=${!dryRun.data?.total}
        aria-disabled=${busy}>${VERBS[action]}</button>
    </div>
  </form>`;
}

export function Bulk({ action, filter, onClose }) {
  const [started, setStarted] = useState();
  return html`<${Modal} title="${VERBS[action]} in bulk" onClose=${onClose}>
    ${started && html`<${Progress} started=${started} />`}
    ${!started && html`<${Order} action=${action} filter=${filter} onStart=${setStarted} />`}
  <//>`;
}
