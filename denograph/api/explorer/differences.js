// The phrases that tell two selections apart, as a plot and as a table for each side.

import { get } from "./api.js";
import { amount, h, number, percent, s } from "./dom.js";
import { svgButton } from "./downloads.js";
import { FONT, fitted } from "./hierarchy.js";
import { marked } from "./images.js";
import * as parts from "./parts.js";
import { column, heading, loaded, note, panel } from "./parts.js";
import { selectionHelp } from "./select.js";

const [WIDTH, LABELS, ROW, TOP] = [760, 230, 20, 50];
const COLOURS = { a: "#2563eb", b: "#b45309" };
const SIDES = Object.keys(COLOURS);
const TICKS = [0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1];

const share = (found, row, side) => row[`count_${side}`] / found[side].images;
const rowsOf = (found, side) => found.rows.filter((row) => row.side === side);

function mark(side, x, y) {
  const fill = COLOURS[side];
  return side === "a" ? s("circle", { cx: x, cy: y, r: 4.5, fill }) : s("path", { d: `M${x} ${y - 6}l6 6-6 6-6-6z`, fill });
}

function plot(found) {
  const rows = [...rowsOf(found, "a"), ...rowsOf(found, "b").toReversed()];
  const most = Math.max(0.05, ...rows.map((row) => share(found, row, row.side)));
  // The square root keeps rare phrases apart.
  const x = (value) => LABELS + 14 + (WIDTH - LABELS - 40) * Math.sqrt(value / most);
  const height = TOP + ROW * rows.length;
  const legend = SIDES.map((side, at) => {
    const left = 20 + (at * WIDTH) / 2;
    return [mark(side, left, 11), s("text", { x: left + 12, y: 15 }, `${fitted(found[side].name, WIDTH / 2 - 120)} (${number(found[side].images)})`)];
  });
  const grid = TICKS.filter((tick) => tick <= most).map((tick) => [
    s("line", { x1: x(tick), x2: x(tick), y1: TOP - 6, y2: height, stroke: "#dfe5ec" }),
    s("text", { x: x(tick), y: TOP - 11, "text-anchor": "middle", fill: "#556274" }, `${Math.round(100 * tick)}%`),
  ]);
  const drawn = rows.map((row, at) => {
    const [y, [x1, x2]] = [TOP + ROW * (at + 0.5), SIDES.map((side) => x(share(found, row, side)))];
    const label = s("text", { x: LABELS, y: y + 4, "text-anchor": "end", fill: COLOURS[row.side] }, fitted(row.text, LABELS - 6));
    return [label, s("line", { x1, x2, y1: y, y2: y, stroke: "#b9c3d0", "stroke-width": 2 }), mark("a", x1, y), mark("b", x2, y)];
  });
  const look = { "font-family": FONT, "font-size": 13, role: "img", "aria-label": "Each phrase's share of each side's images" };
  return s("svg", { width: WIDTH, height, viewBox: `0 0 ${WIDTH} ${height}`, ...look }, legend, grid, drawn);
}

function sidePanel(found, side) {
  const count = (own) => ({
    ...parts.countColumn(found[own].name, (row) => row[`count_${own}`]),
    show: (row) => [percent(share(found, row, own)), note(number(row[`count_${own}`]))],
  });
  const phrase = (row) => [parts.phraseLink(row), row.restatements.length > 0 && note(row.restatements.slice(0, 3).map((one) => one.text).join(", "))];
  const columns = [
    column("phrase", (row) => row.text, phrase),
    ...SIDES.map(count),
    parts.scoreColumn("log odds", (row) => row.log_odds),
    column("example", (row) => row.examples[0].caption, (row) => marked(row.examples[0])),
  ];
  return parts.tablePanel(`More in ${found[side].name}`, columns, rowsOf(found, side));
}

async function differences(values) {
  const found = await get("compare", values);
  const summary = note(
    `${number(found.significant)} of ${amount(found.tested, "phrase")} differ, at a false discovery rate of ${percent(found.fdr)}. Those that define a side are not shown.`,
    found.shared > 0 && ` Left out, as they are in both: ${amount(found.shared, "image")}.`,
    found.captions_per_image && ` Captions counted for each image, to even the sides: ${found.captions_per_image}.`,
  );
  if (!found.rows.length) return [summary, h("p", { class: "empty" }, "No phrase tells them apart, beyond those that define them.")];
  const picture = plot(found);
  const save = svgButton(`${found.a.name} against ${found.b.name}`, () => picture);
  return [panel("Share of images", save, summary, picture), SIDES.map((side) => sidePanel(found, side))];
}

export async function differencesView(params) {
  const values = Object.fromEntries(["a", "b", "kind"].map((name) => [name, params.get(name)]));
  const fields = [
    parts.textField("These images", "a", params),
    parts.textField("Against these, or else the rest", "b", params, { required: false, autofocus: false }),
    parts.choice("Kind", "kind", params, { "": "any", ...parts.KINDS }),
  ];
  const samples = parts.examples("differences", ["woman against man", { a: "woman", b: "man" }], ["dog against the rest", { a: "dog" }]);
  return h(
    "div",
    { class: "narrow" },
    heading("Differences"),
    parts.form("differences", "Compare", fields),
    selectionHelp(),
    values.a ? loaded(() => differences(values)) : samples,
  );
}
