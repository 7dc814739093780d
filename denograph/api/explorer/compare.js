// Two phrases: how their images overlap, and how they meet in the hierarchy.

import { get } from "./api.js";
import { phraseField } from "./completion.js";
import { address, amount, describeScope, h, number, s, score } from "./dom.js";
import { csvButton, svgButton } from "./downloads.js";
import { FONT, fitted } from "./hierarchy.js";
import { IMAGE, marked, pagedCards } from "./images.js";
import * as parts from "./parts.js";
import { column, heading, labelled, loaded, note, panel, phraseLink } from "./parts.js";
import { otherReadings } from "./phrase.js";

const WIDTH = 420;
const COLOURS = { a: "#60a5fa", both: "#7c3aed", b: "#f59e0b" };

/** A field shows a phrase's text, and sends its key for as long as that text stands. */
function side(label, name, phrase) {
  const sent = h("input", { type: "hidden", name, value: phrase?.key });
  const field = phraseField({ value: phrase?.text, required: true, autofocus: !phrase }, { onPick: (one) => (sent.value = one.key) });
  field.addEventListener("input", (event) => (sent.value = event.target.value));
  sent.dataset.initialValue = sent.value;
  return [labelled(label, field), sent];
}

/** Two readings of one text are told apart by their kinds. */
const nameOf = (one, other) => (one.text === other.text ? `${one.text} (${one.kind})` : one.text);

const partsOf = ({ a, b, shared }) => [
  { part: "a", name: `Only ${a.name}`, count: a.count - shared },
  { part: "both", name: "Both", count: shared },
  { part: "b", name: `Only ${b.name}`, count: b.count - shared },
];

function overlapPicture(found) {
  const segments = partsOf(found);
  const total = segments.reduce((sum, one) => sum + one.count, 0);
  let x = 0;
  const drawn = segments.map(({ part, name, count }, at) => {
    const length = (WIDTH * count) / total;
    x += length;
    return [
      s("rect", { x: x - length, width: length, height: 30, fill: COLOURS[part] }),
      s("rect", { y: 42 + 21 * at, width: 12, height: 12, rx: 2, fill: COLOURS[part] }),
      s("text", { x: 19, y: 53 + 21 * at }, `${fitted(name, WIDTH - 130)}: ${amount(count, "image")}`),
    ];
  });
  const look = { "font-family": FONT, "font-size": 13, role: "img", "aria-label": "The overlap" };
  return s("svg", { width: WIDTH, height: 102, viewBox: `0 0 ${WIDTH} 102`, ...look }, drawn);
}

function measuresPanel(found) {
  const { a, b } = found;
  const rows = [
    ["nPMI", found.npmi, score],
    [`P(${a.name} | ${b.name})`, found.a_given_b, score],
    [`P(${b.name} | ${a.name})`, found.b_given_a, score],
    [`images of ${a.name}`, a.count, number],
    [`images of ${b.name}`, b.count, number],
    ["images in both", found.shared, number],
    [`images in ${describeScope()}`, found.images, number],
  ];
  const csv = [["measure", "value"], ...rows.map((row) => row.slice(0, 2))];
  const columns = [column("measure", ([name]) => name), { ...column("value", ([, value, show]) => show(value)), isNumber: true }];
  const body = h("tbody", null, rows.map((row) => parts.tableRow(columns, row)));
  const name = `${a.name} and ${b.name}`;
  const picture = a.count + b.count > 0 && overlapPicture(found);
  const empty = [a, b].filter((one) => !one.count).map((one) => h("p", { class: "empty" }, phraseLink(one), " describes no image, so the scores are undefined."));
  const links = note("Explore ", parts.joined([a, b].map(phraseLink)), ".");
  const tools = [picture && svgButton(name, () => picture), csvButton(name, () => csv)];
  return panel("Overlap", tools, empty, picture, parts.table(columns, body), links);
}

async function pathPanel(values) {
  const { a, b, meeting, from_a, from_b } = await get("path", values);
  const steps = (start, edges) => edges.map((edge, at) => ({ ...edge, source: at ? edges[at - 1] : start }));
  const columns = [parts.phraseColumn("phrase", (row) => row.source), column("rule", (row) => row.rule), parts.phraseColumn("gives")];
  const empty = meeting ? "They are the same phrase." : "They reduce to no common phrase.";
  const title = meeting ? `Reductions to ${meeting.text}` : "Reductions";
  return parts.tablePanel(title, columns, [...steps(a, from_a), ...steps(b, from_b)], { empty });
}

async function imagesPanel(found, params) {
  const part = params.get("part") ?? "both";
  const values = { a: found.a.key, b: found.b.key, part, limit: 8, photos_first: true };
  const tab = (one) => {
    const href = address("compare", { a: params.get("a"), b: params.get("b"), part: one.part });
    return h("a", { href, "aria-current": one.part === part && "true" }, `${one.name} (${number(one.count)})`);
  };
  const captions = ({ a, b }) =>
    a && a.caption === b?.caption ? marked({ ...a, spans: [...a.spans, ...b.spans] }) : [a, b].filter(Boolean).map(marked);
  const columns = [IMAGE, ...["a", "b"].map((name) => column(`caption for ${found[name].name}`, (row) => row[name]?.caption))];
  const first = await get("overlap", values);
  return panel(
    "Images",
    first.total > 0 && parts.wholeCsv(`${found.a.name} and ${found.b.name} images of ${part}`, columns, "overlap", values),
    h("nav", { class: "tabs", "aria-label": "Which images" }, partsOf(found).map(tab)),
    part !== "both" && note("No caption of these says the other phrase. Their photos may still show it."),
    first.total ? pagedCards("overlap", values, first, captions) : h("p", { class: "empty" }, "No images."),
  );
}

async function comparison(params, page) {
  const asked = { a: params.get("a"), b: params.get("b") };
  const found = await get("npmi", asked);
  [found.a.name, found.b.name] = [nameOf(found.a, found.b), nameOf(found.b, found.a)];
  const place = loaded(() => imagesPanel(found, params));
  page.updateOn(["part"], (next) => {
    place.addEventListener("loaded", () => place.querySelector("[aria-current]")?.focus(), { once: true });
    loaded(() => imagesPanel(found, next), { place });
  });
  const left = [measuresPanel(found), loaded(() => pathPanel({ a: found.a.key, b: found.b.key }))];
  const others = ["a", "b"].map((name) => otherReadings(found[name], (one) => address("compare", { ...asked, [name]: one.key })));
  return [others, h("div", { class: "split even" }, h("div", null, left), place)];
}

/** A key in the address is shown as its text. Anything else stays as it was typed. */
async function asTyped(given) {
  if (!given?.startsWith("(")) return given && { text: given, key: given };
  return get("children", { phrase: given, limit: 1 }).then(({ phrase }) => phrase, () => ({ text: given, key: given }));
}

export async function compareView(params, _, page) {
  const [a, b] = await Promise.all(["a", "b"].map((name) => asTyped(params.get(name))));
  const samples = parts.examples("compare", ["dog and beach", { a: "dog", b: "beach" }], ["play football and tackle", { a: "play football", b: "tackle" }]);
  return [
    heading("Compare two phrases"),
    parts.form("compare", "Compare", side("First phrase", "a", a), side("Second phrase", "b", b)),
    a && b ? loaded(() => comparison(params, page)) : samples,
  ];
}
