// Images as cards: a photo where there is one, and captions with their matching words marked.

import { showPhoto } from "./api.js";
import { address, h } from "./dom.js";
import { column, moreButton } from "./parts.js";

export const IMAGE = column("image", (row) => row.image);
export const formatAttribute = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** Spans count code points, which JavaScript's own indexes do not. */
export function marked({ caption, spans = [] }) {
  const characters = [...caption];
  const parts = [];
  let done = 0;
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    if (end <= done) continue;
    const from = Math.max(start, done);
    parts.push(characters.slice(done, from).join(""), h("mark", null, characters.slice(from, end).join("")));
    done = end;
  }
  return h("p", { dir: "auto" }, parts, characters.slice(done).join(""));
}

export function photo(id, size) {
  const element = h("img", { alt: `The photo ${id}` });
  showPhoto(element, id, size).catch(() => element.replaceWith(h("p", { class: "note" }, "This photo cannot be read.")));
  return element;
}

export function card(row, ...content) {
  const href = address("image", { id: row.image });
  const picture = row.has_photo && h("a", { href, class: "photo", tabindex: -1 }, photo(row.image, 320));
  return h("li", null, picture, h("div", null, content, h("a", { href, class: "id" }, row.image)));
}

export const cards = (...items) => h("ul", { class: "cards" }, items);

export function pagedCards(route, values, first, content) {
  const list = cards();
  const add = (rows) => rows.map((row) => list.appendChild(card(row, content(row))));
  return [list, moreButton(route, values, first, add)];
}
