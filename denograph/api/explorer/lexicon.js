// The words that the graph was built with, and the nouns that still have no hypernym.

import { get } from "./api.js";
import { address, h } from "./dom.js";
import * as parts from "./parts.js";
import { column, heading, loaded, note, panel } from "./parts.js";

const hypernyms = (row) => [...(row.hypernyms ?? []), ...(row.not_hypernyms ?? []).map((name) => `not ${name}`)];
const LISTS = [column("hypernyms", (row) => hypernyms(row).join(", ")), column("synonyms", (row) => row.synonyms?.join(", "))];
const OWN = [column("word", (row) => row.word, (row) => h("a", { href: address("phrase", { q: row.word }) }, row.word)), ...LISTS];
const UNKNOWN = [parts.phraseColumn("word"), parts.COUNTED[1]];

/** `saved` are the columns of a file that `--lexicon` reads. */
async function wordList(title, route, shown, saved) {
  const values = { limit: 30 };
  const first = await get(route, values);
  if (!first.total) return panel(title, null, note("None."));
  return panel(title, parts.wholeCsv(title, saved, route, values), parts.pagedTable(shown, route, values, first));
}

export async function lexiconView() {
  const how = "To give nouns a place, save them as CSV, fill in their hypernyms, and run `denograph upgrade GRAPH --lexicon FILE`.";
  const lists = [
    loaded(() => wordList("Nouns with no hypernym", "unknown", UNKNOWN, [...UNKNOWN, ...LISTS])),
    loaded(() => wordList("Your own words", "lexicon", OWN, OWN)),
  ];
  return h("div", { class: "wide" }, heading("The lexicon"), note(parts.withCode(how)), h("div", { class: "split halves" }, lists));
}
