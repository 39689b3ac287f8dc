// A form's attachments. Each is handed to the service when it is picked, and a photo gets a reduced copy.
import { call } from "./api.js";
import { chosen, dropUploads } from "./drafts.js";
import { FilePicker } from "./fields.js";
import { freeName } from "./merge.js";
import { sizeAndTime } from "./shown.js";
import { html, Problem, useState } from "./ui.js";
import { failure, t } from "./words.js";

const MAX_FILE_BYTES = 100 * 1024 * 1024;
const REDUCED_FROM_BYTES = 300 * 1024;
const LONGEST_SIDE_PIXELS = 1600;
const JPEG_QUALITY = 0.7;
const WORTH_IT = 0.7;

/** None where the file is no photo that this browser can read, or would not get much smaller. */
async function reducedCopy(file) {
  if (!/^image\/(jpeg|png|webp|heic|heif|bmp)$/.test(file.type) || file.size < REDUCED_FROM_BYTES) return null;
  const image = await createImageBitmap(file).catch(() => null);
  if (!image) return null;
  const scale = Math.min(1, LONGEST_SIDE_PIXELS / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map((side) => Math.max(1, Math.round(side * scale)));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  context.fillRect(0, 0, width, height);
  context.drawImage(image, 0, 0, width, height);
  image.close();
  const copy = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
  return copy?.size < file.size * WORTH_IT ? copy : null;
}

async function uploaded(file) {
  if (file.size > MAX_FILE_BYTES) throw failure("fileTooLarge");
  const copy = await reducedCopy(file);
  const original = await call("POST", ["uploads"], {}, file);
  return { ...original, reduced: copy && (await call("POST", ["uploads"], {}, copy)) };
}

function withFile(files, picked, { reduced, ...original }) {
  const name = freeName(picked.name, files);
  const asJpeg = /\.jpe?g$/i.test(name) ? name : freeName(`${name}.jpg`, files);
  return [...files, { ...original, name, reduced: reduced && { ...reduced, name: asJpeg } }];
}

function Sizes({ file, onPick }) {
  const option = (wantsOriginal, label, { size }) => html`<label class="option">
    <input type="radio" name=${file.uploadId} checked=${Boolean(file.wantsOriginal) === wantsOriginal}
      onChange=${() => onPick(wantsOriginal)} />
    <span>${t(label)}: ${sizeAndTime(size)}</span></label>`;
  return html`${option(false, "reducedCopy", file.reduced)}${option(true, "original", file)}`;
}

/** `change` takes a function of the files, and `onUnread` one of the names that were picked and are not attached.
 *  `onBusy` takes how many more or fewer are being read. */
export function Files({ files, change, onUnread, onBusy }) {
  const [errors, setErrors] = useState([]);
  const add = async (picked) => {
    setErrors([]);
    onBusy(1);
    onUnread((old) => [...old, ...picked.map((file) => file.name)]);
    for (const file of picked) {
      await uploaded(file).then(
        (upload) => {
          change((old) => withFile(old, file, upload));
          onUnread((old) => old.filter((name) => name !== file.name));
        },
        (error) => setErrors((old) => [...old, { error, name: file.name }]),
      );
    }
    onBusy(-1);
  };
  const row = (file) => {
    const pick = (wantsOriginal) => change((old) => old.map((it) => (it === file ? { ...it, wantsOriginal } : it)));
    const remove = () => {
      change((old) => old.filter((it) => it !== file));
      dropUploads([file]);
    };
    const only = html`<small>${sizeAndTime(file.size)}</small>`;
    return html`<div key=${file.name} class="line" role="group" aria-label=${file.name}>
      <div class="wide"><b>${chosen(file).name}</b>
        ${file.reduced ? html`<${Sizes} file=${file} onPick=${pick} />` : only}
      </div>
      <button type="button" onClick=${remove}>${t("remove")}</button>
    </div>`;
  };
  const refused = ({ error, name }) => html`
    <${Problem} error=${{ message: t("notAttached", { name, why: error.message }) }} />`;
  return html`
    ${files.map(row)}
    ${errors.map(refused)}
    <div class="row"><${FilePicker} label=${t("attach")} multiple onFiles=${add} /></div>`;
}
