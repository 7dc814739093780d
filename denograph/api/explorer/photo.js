// What the views of one photo share: choosing it, showing it, and drawing boxes on it.

import { photoFile } from "./api.js";
import { h, s } from "./dom.js";
import { heading, labelled, loaded, note, withCode } from "./parts.js";

export const FIRST_TIME = "The first time also loads the model.";
const NO_INDEX = "This graph has no index of photos yet. Run `denograph index GRAPH --photos DIR`.";

/** Null if this browser cannot show it. */
export async function shownImage(file, alt) {
  const image = h("img", { alt, src: URL.createObjectURL(file) });
  const isShown = await image.decode().then(() => true, () => false);
  URL.revokeObjectURL(image.src);
  return isShown ? image : null;
}

/** Browsers ignore a WebP's rotation and the server does not, so it is sent as it is shown. */
export function asShown(file, image) {
  if (!image || file.type !== "image/webp") return file;
  const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
  canvas.getContext("2d").drawImage(image, 0, 0);
  return canvas.convertToBlob({ type: "image/webp", quality: 0.95 });
}

export function photoCanvas(image, drawing) {
  const element = h("div", { class: "canvas" }, image, drawing);
  element.style.maxWidth = `${(78 * image.naturalWidth) / image.naturalHeight}vh`;
  return element;
}

/** Labels on different `line`s stay apart when their boxes share a corner. */
export function labelledBox(kind, [x, y, right, bottom], label, size, line = 0) {
  const letters = Math.max(...size) / 30;
  const left = label && Math.max(0, Math.min(x + letters / 4, size[0] - 0.56 * letters * label.length));
  return s(
    "g",
    { class: kind },
    s("rect", { x, y, width: Math.max(0, right - x), height: Math.max(0, bottom - y) }),
    label && s("text", { x: left, y: Math.min(y + letters * (1 + line), size[1] - letters / 4), "font-size": letters }, label),
  );
}

export async function photoView(title, params, facts, hasModel, workbench) {
  if (!hasModel && !facts.indexes.includes("photos")) {
    return h("div", { class: "narrow" }, heading(title), h("p", { class: "empty" }, withCode(NO_INDEX)));
  }
  const place = h("div", null, facts.photos > 0 && note("Or open one of the graph's images, and go on from there."));
  const show = (file) => loaded(async () => workbench(await file), { place });
  if (params.get("id")) show(photoFile(params.get("id"), 1024));
  const onchange = ({ target }) => target.files[0] && show(target.files[0]);
  const chooser = labelled("Photo ", h("input", { type: "file", accept: "image/*", onchange }));
  return h("div", { class: "wide" }, heading(title), h("p", null, chooser), place);
}
