// The corpus as a whole, its phrases by their words, and single images.

import { get } from "./api.js";
import { address, amount, capitalizeText, currentSlice, describeScope, h, number } from "./dom.js";
import { formatAttribute, photo } from "./images.js";
import * as parts from "./parts.js";
import { COUNTED, KINDS, column, heading, loaded, note, panel } from "./parts.js";

const WAYS_IN = { NP: "Entities", V: "Events", S: "Who does what", PP: "Where and with what" };

function countBar(most) {
  const show = (row) => [number(row.count), parts.gauge(row.count / most)];
  return { ...COUNTED[1], show };
}

async function commonest(kind, title) {
  const { items, total } = await get("phrases", { kind, limit: 15 });
  const tools = h("a", { href: address("phrases", { kind }) }, `All ${number(total)}`);
  return parts.tablePanel(title, [COUNTED[0], countBar(items[0]?.count)], items, { tools });
}

export async function overview(_, facts) {
  const sizes = ["images", "captions", "phrases", "edges", ...(facts.photos ? ["photos"] : [])];
  const sources = facts.sources.map((source) => source.name).join(", ");
  const lexicon = [h("a", { href: address("lexicon") }, "The lexicon"), " lists the nouns that have no place in the hierarchy."];
  const title = capitalizeText(describeScope());
  const titleElement = heading(title);
  document.title = `${title} · denograph`; // `heading` would name the slice a second time
  return [
    titleElement,
    note(sources && `${currentSlice() ? "Selected" : "Built"} from ${sources}. `, "Each phrase stands for the images whose captions say it. Pick one, or press / to search. ", lexicon),
    h("dl", { class: "figures" }, sizes.map((name) => h("div", null, h("dt", null, name), h("dd", null, number(facts[name]))))),
    h("div", { class: "tiles" }, Object.entries(WAYS_IN).map(([kind, title]) => loaded(() => commonest(kind, title)))),
  ];
}

function phraseList(route, values, first, empty) {
  if (!first.total) return h("p", { class: "empty" }, empty);
  const columns = [COUNTED[0], parts.KIND, COUNTED[1]];
  const csv = parts.wholeCsv([route, first.phrase?.text, values.q, values.kind, values.rule].filter(Boolean).join(" "), columns, route, values);
  return panel(amount(first.total, "phrase"), csv, parts.pagedTable(columns, route, values, first));
}

export async function phrasesView(params) {
  const values = { q: params.get("q"), kind: params.get("kind"), limit: 50 };
  const kinds = parts.choice("Kind", "kind", params, { "": "any", ...KINDS });
  const words = parts.textField("With the words", "q", params, { required: false });
  const form = parts.form("phrases", "List", words, kinds);
  const list = async () => phraseList("phrases", values, await get("phrases", values), "No stored phrase has all these words.");
  return h("div", { class: "narrow" }, heading("Phrases"), form, loaded(list));
}

export async function childrenView(params) {
  const values = { phrase: params.get("q"), rule: params.get("rule"), limit: 50 };
  const first = await get("children", values);
  const about = note("These reduce to ", parts.phraseLink(first.phrase), " in one step", values.rule && `, by the ${values.rule} rule`, ".");
  const list = phraseList("children", values, first, "No stored phrase does.");
  return h("div", { class: "narrow" }, heading(`Children of ${first.phrase.text}`), about, list);
}

export async function imageView(params) {
  const found = await get("image", { id: params.get("id") });
  const reduced = (text) => h("a", { href: address("reduce", { text }) }, text);
  const attributes = Object.entries(found.attributes);
  const pairs = [column("attribute", ([name]) => name), column("value", ([, value]) => formatAttribute(value))];
  const onIt = (view, text) => h("a", { href: address(view, { id: found.image }) }, text);
  return h(
    "div",
    { class: "narrow" },
    heading(found.image),
    found.has_photo && h("div", { class: "large" }, photo(found.image, 1200)),
    found.has_photo && h("p", null, onIt("caption", "Write a caption for this photo"), " · ", onIt("situation", "Recognize its situation")),
    parts.tablePanel("Captions", [column("caption", (text) => text, reduced)], found.captions),
    attributes.length > 0 && parts.tablePanel("Attributes", pairs, attributes),
  );
}
