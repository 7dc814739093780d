// The images that some phrases describe and others do not, to save or to explore as a slice.

import { everyItem, get } from "./api.js";
import { address, amount, currentSlice, h } from "./dom.js";
import { csvButton } from "./downloads.js";
import { formatAttribute, pagedCards } from "./images.js";
import * as parts from "./parts.js";
import { column, heading, loaded, note, panel } from "./parts.js";

const TERMS = [column("read as", (term) => term.text, (term) => (term.key ? parts.phraseLink(term) : term.text)), parts.COUNTED[1]];
// `denograph build` recognizes this header, and removes the apostrophes that guard formulas.
const SAVED_COLUMNS = ["image_id", "caption", "file"];

export function sliceBanner(params) {
  const slice = currentSlice();
  const whole = address(params.get("view") ?? "overview", { ...Object.fromEntries(params), slice: null });
  return slice && h("p", null, "Counts are within the slice ", h("strong", null, slice), ". ", h("a", { href: whole }, "Use the whole corpus"));
}

export function selectionHelp() {
  async function attributes() {
    const { items } = await get("attributes");
    const written = ({ name, commonest }) => h("code", null, `${name}=${Object.keys(commonest)[0].slice(0, 30)}`);
    return items.length > 0 && note("Attributes select too: ", parts.joined(items.map(written)), ".");
  }
  const how = 'Join phrases with `and`, `or`, `not` and brackets, and quote one that has these words: `"black and white"`.';
  return [note(parts.withCode(how), " “Not” means that no caption mentions it. The photo may still show it."), loaded(attributes, { waiting: "" })];
}

/** The layout of `denograph select -o`: a row for each caption, and a column for each attribute. */
function buildCaptionRows(images) {
  const names = [...new Set(images.flatMap((image) => Object.keys(image.attributes)))];
  const formatCell = (value) => {
    if (value == null || value.length === 0) return null;
    return formatAttribute(Array.isArray(value) ? value.map(formatAttribute) : value);
  };
  const rows = images.flatMap(({ image, captions, file, attributes }) => {
    const cells = names.map((name) => (Object.hasOwn(attributes, name) ? formatCell(attributes[name]) : null));
    return captions.map((caption) => [image, caption, file, ...cells]);
  });
  return [[...SAVED_COLUMNS, ...names.map((name) => (SAVED_COLUMNS.includes(name) ? `attribute ${name}` : name))], ...rows];
}

async function selection(q, slice) {
  const values = { q, limit: 10, photos_first: true };
  const first = await get("select", values);
  const rows = async (onProgress) => buildCaptionRows(await everyItem("select", { q }, onProgress));
  const tools = first.total > 0 && [
    h("a", { href: address("overview", { slice: slice ? `(${slice}) and (${q})` : q }) }, "Explore as a slice"),
    h("a", { href: address("differences", { a: q }) }, "Compare with the rest"),
    csvButton(`${q} images`, rows),
  ];
  const captions = (row) => row.captions.slice(0, 5).map((caption) => h("p", { dir: "auto" }, caption));
  const images = first.total ? pagedCards("select", values, first, captions) : h("p", { class: "empty" }, "No image fits.");
  return [parts.tablePanel("Terms", TERMS, first.terms), panel(amount(first.total, "image"), tools, images)];
}

export async function selectView(params) {
  const q = params.get("q");
  const samples = ["animal and not dog", "dog and (beach or snow)"].map((text) => [text, { q: text }]);
  return h(
    "div",
    { class: "narrow" },
    heading("Select images"),
    parts.form("select", "Select", parts.textField("Selection", "q", params)),
    selectionHelp(),
    q ? loaded(() => selection(q, currentSlice())) : parts.examples("select", ...samples),
  );
}
