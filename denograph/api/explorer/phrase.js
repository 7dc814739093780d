// One phrase: its hierarchy, its images and its related phrases.

import { get } from "./api.js";
import { address, amount, describeScope, h, percent } from "./dom.js";
import { csvButton } from "./downloads.js";
import { hierarchyPanel } from "./hierarchy.js";
import { IMAGE, marked, pagedCards } from "./images.js";
import * as parts from "./parts.js";
import { COUNTED, KINDS, column, heading, joined, kindTag, loaded, note, panel } from "./parts.js";

const IMAGES_AT_ONCE = 8;
const DESCRIBED = [IMAGE, column("caption", (row) => row.caption), column("words", (row) => row.words.join(" "))];

export function otherReadings(phrase, addressOf = parts.phraseAddress) {
  const other = (one) => [h("a", { href: addressOf(one) }, one.text), ` (${KINDS[one.kind]}, ${amount(one.count, "image")})`];
  return phrase.alternatives.length > 0 && note("Also spelled so: ", joined(phrase.alternatives.map(other)), ".");
}

function summary(phrase, typed, total) {
  const share = phrase.count > 0 && `, ${percent(phrase.count / total)} of ${describeScope()}`;
  const read = phrase.read_by === "parser" && typed !== phrase.text && ` Read from “${typed}”.`;
  return [
    heading(phrase.text, kindTag(phrase.kind)),
    h(
      "p",
      { class: "lead" },
      h("span", null, amount(phrase.count, "image"), share, ".", read),
      h("a", { href: address("compare", { a: phrase.key }) }, "Compare with another"),
      h("a", { href: address("phrases", { q: phrase.text }) }, "Phrases with these words"),
    ),
    otherReadings(phrase),
  ];
}

function imagesPanel({ phrase, denotation }) {
  const values = { phrase: phrase.key, limit: IMAGES_AT_ONCE, photos_first: true };
  const csv = parts.wholeCsv(`${phrase.text} images`, DESCRIBED, "denotation", values);
  return panel("Images", csv, pagedCards("denotation", values, denotation, marked));
}

async function relatedPanel(phrase) {
  const compared = (row) => address("compare", { a: phrase.key, b: row.key });
  const shared = parts.countColumn("shared", (row) => row.shared);
  const columns = [
    ...COUNTED,
    { ...shared, show: (row) => h("a", { href: compared(row), title: "Compare the two" }, shared.show(row)) },
    parts.scoreColumn("nPMI", (row) => row.score),
  ];
  const [values, rows] = [{ phrase: phrase.key }, []];
  const first = await get("related", values);
  if (!first.items.length) return panel("Related phrases", null, note("No frequent phrase of this kind shares its images."));
  const csv = csvButton(`${phrase.text} related`, () => parts.csvRows(columns, rows));
  return panel("Related phrases", csv, parts.pagedTable(columns, "related", values, first, rows));
}

function nothingPanel({ phrase, nearest }, facts) {
  const lookAlikes = h("a", { href: address("search", { text: phrase.text }) }, "search for images that look like it");
  return [
    h("p", { class: "empty" }, `No caption in ${describeScope()} says this.`, facts.indexes.length > 0 && [" You can ", lookAlikes, "."]),
    nearest.length > 0 && parts.tablePanel("Nearest phrases with images", COUNTED, nearest),
  ];
}

export async function phraseView(params, facts, page) {
  const typed = params.get("q") ?? "";
  if (!typed.trim()) return [heading("Phrase"), note("Type a phrase or a sentence in the search box.")];
  const found = await get("phrase", { phrase: typed, limit: IMAGES_AT_ONCE, photos_first: true });
  const { phrase } = found;
  const side = h("div", { class: "side" }, phrase.count ? imagesPanel(found) : nothingPanel(found, facts));
  if (!phrase.count && !found.parents.length) return h("div", { class: "narrow" }, summary(phrase, typed, facts.images), side);
  const [hierarchy, draw] = hierarchyPanel(phrase, params);
  page.updateOn(["open", "more"], draw);
  const related = phrase.count > 0 && loaded(() => relatedPanel(phrase));
  const layout = h("div", { class: phrase.count ? "split" : "split side-first" }, hierarchy, side, related);
  return [summary(phrase, typed, facts.images), layout];
}
