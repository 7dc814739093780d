// Draws the hierarchy where the server placed it. Looks are attributes, so a saved file keeps them.

import { get } from "./api.js";
import { address, amount, h, number, s } from "./dom.js";
import { csvButton, svgButton } from "./downloads.js";
import { KINDS, loaded, note, panel, phraseAddress } from "./parts.js";

export const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";
const FILLS = { S: "#dbeafe", VP: "#dcfce7", V: "#dcfce7", NP: "#fef3c7", PP: "#f3e8ff", MOD: "#e8edf3" };
const [INK, FAINT, LINE, LINK] = ["#0f172a", "#556274", "#94a3b8", "#1d4ed8"];
const MARGIN = 6;
const MORE_ROWS = 12;
const REDRAWN_AFTER_PIXELS = 40;
const SMALLEST_SCALE = 0.8;
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, font) {
  ruler.font = `${font} ${FONT}`;
  return ruler.measureText(text).width;
}

export function fitted(text, room, font = "13px") {
  let kept = [...text].slice(0, 400);
  while (kept.length > 1 && widthOf(kept.join(""), font) > room) kept = [...kept.slice(0, -2), "…"];
  return kept.join("");
}

const described = (phrase) => `${phrase.text}: ${KINDS[phrase.kind]}, ${amount(phrase.count, "image")}`;

function phraseBox({ x, y, width, height, phrases: [phrase] }, isCentre) {
  const middle = { x: x + width / 2, "text-anchor": "middle" };
  const outline = { stroke: isCentre ? INK : LINE, "stroke-width": isCentre ? 2.5 : 1 };
  const look = phrase.count ? { fill: FILLS[phrase.kind] } : { fill: "#fff", "stroke-dasharray": "4 3" };
  const weight = isCentre ? "bold" : "normal";
  return s(
    isCentre ? "g" : "a",
    { href: !isCentre && phraseAddress(phrase), class: isCentre && "centre", "data-box": phrase.id, "aria-label": described(phrase) },
    s("title", null, described(phrase)),
    s("rect", { x, y, width, height, rx: 9, ...outline, ...look }),
    s("text", { ...middle, y: y + 22, "font-weight": weight }, fitted(phrase.text, width - 14, `${weight} 13px`)),
    s("text", { ...middle, y: y + 40, fill: FAINT, "font-size": 12 }, amount(phrase.count, "image")),
  );
}

function phraseRow(phrase, { id, x, width }, y, height, changed) {
  const count = number(phrase.count);
  const base = y + height / 2 + 4.5;
  const row = s(
    "a",
    { href: phraseAddress(phrase), "aria-label": described(phrase) },
    s("title", null, described(phrase)),
    s("rect", { x: x + 1, y, width: width - 25, height, fill: "transparent" }),
    s("circle", { cx: x + 11, cy: y + height / 2, r: 3.5, fill: FILLS[phrase.kind], stroke: LINE }),
    s("text", { x: x + 20, y: base }, fitted(phrase.text, width - 52 - widthOf(count, "12px"))),
    s("text", { x: x + width - 27, y: base, "text-anchor": "end", fill: FAINT, "font-size": 12 }, count),
  );
  if (!phrase.has_children) return row;
  const label = `${phrase.is_open ? "Fold" : "Expand"} ${phrase.text}`;
  const fill = phrase.is_open ? LINK : "#eef2f7";
  const toggle = s(
    "a",
    { href: changed("open", phrase.id, !phrase.is_open && phrase.id), "aria-label": label, "data-place": `${id}/${phrase.id}` },
    s("title", null, label),
    s("rect", { x: x + width - 23, y: y + 3, width: 20, height: height - 6, rx: 4, fill }),
    s("text", { x: x + width - 13, y: base, "text-anchor": "middle", fill: phrase.is_open ? "#fff" : LINK }, phrase.is_open ? "−" : "+"),
  );
  return [row, toggle];
}

/** A group of children has their `parent`, and a group of parents none. */
function groupBox(box, { row_height: rowHeight, most_rows }, changed, parent) {
  const { x, y, width, height, rule } = box;
  const end = y + (box.phrases.length + 1) * rowHeight;
  const list = parent && address("children", { q: parent.key, rule });
  const band = (top, href, text, fill, more) =>
    s(
      href ? "a" : "g",
      href && { href, ...more },
      s("rect", { x: x + 1, y: top + 1, width: width - 2, height: rowHeight - 2, rx: 6, fill: "#f6f8fb" }),
      s("text", { x: x + width / 2, y: top + 17, "text-anchor": "middle", fill, "font-size": 12 }, text),
    );
  const label = `${number(box.hidden)} more`;
  const wanted = box.phrases.length + MORE_ROWS;
  // Past that many rows, the list reads better than the picture.
  const longer = wanted > most_rows ? list : changed("more", box.id, `${box.id}:${wanted}`);
  return s(
    "g",
    { role: "group", "aria-label": `By ${rule}`, "data-box": box.id },
    s("rect", { x, y, width, height, rx: 7, fill: "#fff", stroke: LINE }),
    band(y, list, rule, FAINT, { "aria-label": `List all by ${rule}` }),
    box.phrases.map((phrase, at) => phraseRow(phrase, box, y + (at + 1) * rowHeight, rowHeight, changed)),
    box.hidden > 0 && band(end, longer, label, LINK, { "aria-label": `${label} by ${rule}`, "data-place": box.id }),
  );
}

function link({ points: [start, ...rest] }) {
  return s("path", { d: `M${start}C${rest.join(" ")}`, fill: "none", stroke: LINE, "marker-start": "url(#up)" });
}

function ruleLabel({ rule, label: [x, y] }) {
  const halo = { stroke: "#fff", "stroke-width": 3, "paint-order": "stroke" };
  return s("text", { x, y: y + 4, "text-anchor": "middle", "font-size": 11, fill: FAINT, ...halo }, rule);
}

const phrasesIn = (layout) => new Map(layout.boxes.flatMap((box) => box.phrases).map((one) => [one.id, one]));

function picture(layout, room, changed) {
  const phrases = phrasesIn(layout);
  const [width, height] = [layout.width + 2 * MARGIN, layout.height + 2 * MARGIN];
  const arrow = { id: "up", viewBox: "0 0 8 8", refX: 0, refY: 4, markerWidth: 8, markerHeight: 8, orient: "auto" };
  const drawn = s(
    "svg",
    { width, height, viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`, "font-family": FONT, "font-size": 13, fill: INK },
    s("marker", arrow, s("path", { d: "M0 4 8 1v6z", fill: LINE })),
    s("rect", { x: -MARGIN, y: -MARGIN, width, height, fill: "#fff" }),
    layout.shelves.map((place) => s("rect", { ...place, rx: 10, fill: "#eef2f7" })),
    layout.links.map(link),
    layout.links.filter((one) => one.rule).map(ruleLabel),
    layout.boxes.map((box, at) =>
      box.rule ? groupBox(box, layout, changed, phrases.get(box.parent)) : phraseBox(box, at === 0),
    ),
  );
  drawn.style.width = `${width * Math.min(1, Math.max(room / width, SMALLEST_SCALE))}px`;
  return drawn;
}

function edgeRows(layout) {
  const phrases = phrasesIn(layout);
  const cells = (id) => [phrases.get(id).text, phrases.get(id).kind, phrases.get(id).count];
  const rows = layout.edges.map((edge) => [...cells(edge.child), edge.rule, ...cells(edge.parent)]);
  return [["phrase", "kind", "images", "rule", "parent", "its kind", "its images"], ...rows];
}

/** After a redrawing, the control that was used gets the focus back, and what it opened is shown. */
function keepPlace(place, used) {
  const name = used?.dataset?.place ?? "";
  const same = place.querySelector(`[data-place="${name}"], [data-box="${name}"] a:last-of-type`);
  same?.focus();
  if (same?.ariaLabel.startsWith("Fold")) {
    place.querySelector(`[data-box="${name.split("/")[1]}"]`)?.scrollIntoView({ block: "center" });
  }
  place.scrollLeft ||= (place.scrollWidth - place.clientWidth) / 2;
}

/** Gives the panel, and a function that draws it for an address's `open` and `more`. */
export function hierarchyPanel(phrase, params) {
  const place = h("div", { class: "picture" });
  let layout;
  let room = 0;

  async function drawing() {
    const state = { open: params.get("open") ?? "", more: params.get("more") ?? "" };
    const changed = (name, id, entry) => {
      const entries = [...state[name].split(",").filter((one) => !one.startsWith(id)), entry].filter(Boolean);
      return address("phrase", { q: params.get("q"), ...state, [name]: entries.join(",") });
    };
    layout = await get("hierarchy", { phrase: phrase.key, ...state, width: Math.round(Math.max(room, 200) / 0.92) });
    const full = layout.is_full && note("The picture is full. Fold a phrase, or click one to start from there.");
    return [full, picture(layout, room, changed)];
  }

  function draw(next) {
    const used = document.activeElement;
    params = next;
    place.addEventListener("loaded", () => keepPlace(place, used), { once: true });
    loaded(drawing, { place });
  }

  // This also draws it first, once the panel is on the page and has a width.
  place.ariaBusy = "true";
  new ResizeObserver(() => {
    if (!place.clientWidth || Math.abs(place.clientWidth - room) < REDRAWN_AFTER_PIXELS) return;
    room = place.clientWidth;
    setTimeout(() => draw(params));
  }).observe(place);

  const ifDrawn = (give) => () => {
    if (!place.querySelector("svg")) throw new Error("there is no picture yet");
    return give();
  };
  const name = `${phrase.text} hierarchy`;
  const tools = [svgButton(name, ifDrawn(() => place.querySelector("svg"))), csvButton(name, ifDrawn(() => edgeRows(layout)))];
  const help = note("General above, specific below. Click a phrase to go there, or + to expand it.");
  return [panel("Hierarchy", tools, help, place), draw];
}
