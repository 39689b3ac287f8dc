// Replays or dismisses every open case that a filter matches: a dry run, a reason, then progress.
import { dryRun, get, path, post } from "./api.js";
import { count } from "./assets/format.js";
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
import { t } from "./assets/words.js";
import { newId, Reason } from "./parts.js";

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
  const figures = { done: count(done), total: count(total), closed: count(closed), open: count(done - closed) };
  const cancel = () => stop.run(() => post(path`ops/v1/bulk/${started.bulkId}/cancel`, {}));
  const askStop = html`<button class="danger" aria-disabled=${stop.busy} onClick=${cancel}>${t("stop")}</button>`;
  return html`<div class="stack">
    <progress aria-label=${t("progress")} max=${total || 1} value=${status === "DONE" ? total || 1 : done}></progress>
    <p role="status">${t(`bulk.${status}`, figures)}</p>
    <${Problem} error=${stop.error ?? error} />
    <div class="row end">
      ${status === "RUNNING" && askStop}
      <button onClick=${closeModal}>${t("close")}</button>
    </div>
  </div>`;
}

function Order({ action, filter, onStart }) {
  const order = { ...filter, action, reason: "Dry run" };
  const [shown, setShown] = useState({});
  useEffect(() => {
    dryRun("ops/v1/bulk", { ...order, dryRun: true }).then(
      (data) => setShown({ data }),
      (error) => setShown({ error }),
    );
  }, []);
  const { busy, error, run } = useAction();
  const scope = Object.values(filter).filter(Boolean).join(", ") || t("any");
  const { until, total: atMost } = shown.data ?? {};
  const [requestId] = useState(() => newId("bulk"));
  const start = ({ reason }) =>
    run(() => post("ops/v1/bulk", { ...order, reason, until, atMost, requestId }).then(onStart));
  return html`<form class="stack" onSubmit=${submitted(start)}>
    <${Loaded} from=${shown}>${({ total, capped }) => html`
      <p class="note">${t(`bulk.${action}`, { count: count(total), scope })}</p>
      ${capped && html`<p class="note warn">${t("countsCut")}</p>`}`}<//>
    <${Reason} />
    <${Problem} error=${error} />
    <div class="row end">
      <button type="button" onClick=${closeModal}>${t("cancel")}</button>
      <button class=${action === "dismiss" ? "danger" : "primary"} disabled=${!atMost}
        aria-disabled=${busy}>${t(action)}</button>
    </div>
  </form>`;
}

export function Bulk({ action, filter, onClose }) {
  const [started, setStarted] = useState();
  return html`<${Modal} title=${t(`${action}All`)} onClose=${onClose}>
    ${started && html`<${Progress} started=${started} />`}
    ${
      !started &&
      html`<${Order} key=${JSON.stringify(filter)} action=${action} filter=${filter}
      onStart=${setStarted} />`
    }
  <//>`;
}
