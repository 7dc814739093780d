// Entailment, similarity and generation, each with its evidence.

import { one } from "./api.js";
import { h, percent } from "./dom.js";
import { csvButton } from "./downloads.js";
import { IMAGE, card, cards, marked } from "./images.js";
import * as parts from "./parts.js";
import { column, countColumn, heading, loaded, note, phraseColumn, tablePanel, textField } from "./parts.js";

const MATCHES = [
  phraseColumn("phrase", (row) => row.a),
  countColumn("images", (row) => row.a.count),
  phraseColumn("matches", (row) => row.b),
  countColumn("its images", (row) => row.b.count),
  countColumn("shared", (row) => row.shared),
  parts.scoreColumn("nPMI", (row) => row.npmi),
];
const WORDS = [column("word", (row) => row.a), column("matches", (row) => row.b), column("which is its", (row) => row.relation)];
const CHAIN = [column("rule", (row) => row.rule), phraseColumn("gives")];

function evidence({ objection, premise, denied, chain, pairs, words, known, unknown }) {
  const isOpen = premise === null;
  return [
    objection && h("p", null, parts.withCode(`Not entailed: ${objection}.`)),
    !isOpen && h("p", null, `The rules settle it, by premise ${premise + 1}`, denied && `: one side denies “${denied.text}”`, "."),
    chain.length > 0 && tablePanel("Steps", CHAIN, chain),
    isOpen && pairs.length > 0 && tablePanel("Matched phrases", MATCHES, pairs),
    isOpen && words.length > 0 && tablePanel("Related words", WORDS, words),
    note(`The graph knows ${percent(known)} of the phrases.`, unknown.length > 0 && ` No caption has: ${unknown.join(", ")}.`),
  ];
}

const verdict = (text, ...more) => h("div", { class: "verdict" }, h("strong", null, text), more);

function asking(title, form, answer, samples, waiting) {
  return h("div", { class: "narrow" }, heading(title), form, answer ? loaded(answer, { waiting }) : samples);
}

export async function entailmentView(params) {
  const [given, hypothesis] = [params.get("premises"), params.get("hypothesis")];
  async function answer() {
    const found = await one("entailment", { premises: given.split(/\r?\n/).filter((line) => line.trim()), hypothesis });
    const share = ([label, value]) => h("span", null, parts.gauge(value), ` ${label} ${percent(value)}`);
    return [verdict(found.label, Object.entries(found.probabilities).map(share)), evidence(found.evidence)];
  }
  const premises = parts.labelled("Premise, or several about one scene, a line each", h("textarea", { name: "premises", rows: 2, required: true }, given));
  const form = parts.form("entailment", "Judge", premises, textField("Hypothesis", "hypothesis", params));
  const samples = parts.examples(
    "entailment",
    ["a poodle and an animal", { premises: "A poodle runs on a beach.", hypothesis: "An animal is running." }],
    ["a statue and a horse", { premises: "A man stands beside a statue of a horse.", hypothesis: "A man stands beside a horse." }],
  );
  return asking("Entailment", form, given && hypothesis && answer, samples);
}

export async function similarityView(params) {
  const [a, b] = [params.get("a"), params.get("b")];
  async function answer() {
    const found = await one("sts", { a, b });
    return [verdict(`${found.score.toFixed(2)} of 5`, parts.gauge(found.score / 5)), evidence(found.evidence)];
  }
  const form = parts.form("similarity", "Score", textField("First sentence", "a", params), textField("Second sentence", "b", params));
  const samples = parts.examples("similarity", ["two ways to cut an onion", { a: "A woman slices an onion.", b: "A lady is cutting an onion." }]);
  return asking("Similarity", form, a && b && answer, samples);
}

export async function generateView(params) {
  const typed = params.get("concepts");
  async function answer() {
    const concepts = typed.split(typed.includes(",") ? "," : /\s+/).map((concept) => concept.trim()).filter(Boolean);
    const found = await one("generate", { concepts });
    const columns = [IMAGE, column("caption", (row) => row.text), column("concepts", (row) => row.concepts.join(", "))];
    const csv = csvButton("captions", () => parts.csvRows(columns, found.captions));
    const read = found.captions.map((row) => card(row, marked({ caption: row.text }), note(row.concepts.join(", "))));
    return [
      verdict(found.text),
      found.missing.length > 0 && note(`The model could not fit in: ${found.missing.join(", ")}.`),
      read.length ? parts.panel("Captions that the model read", csv, cards(read)) : note("No caption has any of these concepts."),
    ];
  }
  const form = parts.form("generate", "Generate", textField("Concepts, parted by spaces or commas", "concepts", params));
  const samples = parts.examples("generate", ["dog frisbee catch throw", { concepts: "dog frisbee catch throw" }]);
  return asking("Generate a sentence", form, typed && answer, samples, "Writing… The first time also downloads and loads the model.");
}
