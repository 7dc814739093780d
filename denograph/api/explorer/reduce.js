// A sentence's reductions, as a tree.

import { get } from "./api.js";
import { amount, h } from "./dom.js";
import { csvButton } from "./downloads.js";
import * as parts from "./parts.js";
import { column, heading, kindTag, loaded, note, panel, phraseLink } from "./parts.js";

const SAMPLE = "A poodle runs on an empty beach.";

async function tree(text) {
  const first = await get("reduce", { text });
  const [nodes, rows] = [new Map(), []];
  function node(phrase) {
    const rule = phrase.rule && h("span", { class: "rule" }, phrase.rule);
    const count = h("span", { class: "count" }, amount(phrase.count, "image"));
    nodes.set(phrase.id, { phrase, below: h("ul") });
    const line = h("div", { class: !phrase.count && "unseen" }, rule, phraseLink(phrase), kindTag(phrase.kind), count);
    return h("li", null, line, nodes.get(phrase.id).below);
  }
  const root = h("ul", { class: "tree" }, node(first.phrase));
  const more = parts.moreButton("reduce", { text }, first, (steps) => {
    rows.push(...steps);
    return steps.map((step) => nodes.get(step.source).below.appendChild(node(step)).firstChild);
  });
  const columns = [column("from", (row) => nodes.get(row.source).phrase.text), column("rule", (row) => row.rule), ...parts.COUNTED, parts.KIND];
  const csv = csvButton(`reductions of ${first.phrase.text}`, () => parts.csvRows(columns, rows));
  const help = note(rows.length ? "Each phrase follows from the one that it hangs under, by the rule before it." : "No rule makes this more general.");
  return panel("Reductions", csv, help, root, more);
}

export async function reduceView(params) {
  const text = params.get("text");
  return h(
    "div",
    { class: "narrow" },
    heading("Reduce a sentence"),
    parts.form("reduce", "Reduce", parts.textField("Sentence", "text", params)),
    text ? loaded(() => tree(text)) : parts.examples("reduce", [SAMPLE.slice(0, -1), { text: SAMPLE }]),
  );
}
