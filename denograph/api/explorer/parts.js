// Pieces that several views share: loading, panels, tables and forms.

import { everyItem, get } from "./api.js";
import { address, appendSliceName, capitalizeText, fill, h, number, score } from "./dom.js";
import { csvButton } from "./downloads.js";

export const KINDS = {
  S: "sentence",
  VP: "verb phrase",
  V: "verb",
  NP: "noun phrase",
  PP: "prepositional phrase",
  MOD: "modifier",
};

export const kindTag = (kind) => h("abbr", { class: `kind ${kind}`, title: KINDS[kind] }, kind);
export const note = (...content) => h("p", { class: "note" }, content);
export const phraseAddress = (phrase) => address("phrase", { q: phrase.key });
export const phraseLink = (phrase) => h("a", { href: phraseAddress(phrase) }, phrase.text);
export const joined = (items) => items.flatMap((item, at) => (at ? [", ", item] : [item]));

export function gauge(share) {
  const filled = h("span");
  filled.style.width = `${100 * share}%`;
  return h("span", { class: "gauge" }, filled);
}

export function heading(title, ...more) {
  document.title = `${appendSliceName(title)} · denograph`;
  return h("h1", null, h("span", null, title), more);
}

export const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));

function failure(error, retry) {
  const sentence = capitalizeText(error.message);
  const mayPass = !["bad_input", "not_found", "too_large"].includes(error.code);
  const again = mayPass && h("button", { class: "small", onclick: retry }, "Try again");
  return h("div", { class: "error", role: "alert" }, h("p", null, withCode(sentence)), again);
}

/** Fills `place` with what `load` gives, and shows the wait and any failure. */
export function loaded(load, { waiting = "Loading…", place = h("div") } = {}) {
  const turn = (place.turn = Symbol());
  place.ariaBusy = "true";
  if (!place.querySelector("svg")) fill(place, h("p", { class: "waiting", role: "status" }, waiting));
  load()
    .catch((error) => {
      if (error.code === "unauthorized") dispatchEvent(new Event("unauthorized"));
      return error.name !== "AbortError" && failure(error, () => loaded(load, { waiting, place }));
    })
    .then((content) => {
      if (place.turn !== turn) return;
      fill(place, content).ariaBusy = null;
      place.dispatchEvent(new Event("loaded", { bubbles: true }));
    });
  return place;
}

export const panel = (title, tools, ...content) =>
  h("section", { class: "panel", "aria-label": title }, h("div", { class: "bar" }, h("h2", null, title), tools), content);

// A column has a title, each row's plain value for CSV, and perhaps a way to show it.
export const column = (title, value, show = value) => ({ title, value, show });
export const countColumn = (title, value) => ({ title, value, show: (row) => number(value(row)), isNumber: true });
export const scoreColumn = (title, value) => ({ title, value, show: (row) => score(value(row)), isNumber: true });
export const phraseColumn = (title, of = (row) => row) => column(title, (row) => of(row).text, (row) => phraseLink(of(row)));
export const KIND = column("kind", (row) => row.kind, (row) => kindTag(row.kind));
export const COUNTED = [phraseColumn("phrase"), countColumn("images", (row) => row.count)];

const cells = (tag, columns, content) =>
  h("tr", null, columns.map((one) => h(tag, { class: one.isNumber && "number" }, content(one))));
export const tableRow = (columns, row) => cells("td", columns, (one) => one.show(row));

export function table(columns, body) {
  return h("div", { class: "scroll" }, h("table", null, h("thead", null, cells("th", columns, (one) => one.title)), body));
}

export const csvRows = (columns, rows) => [
  columns.map((one) => one.title),
  ...rows.map((row) => columns.map((one) => one.value(row))),
];

export const wholeCsv = (what, columns, route, values) =>
  csvButton(what, async (onProgress) => csvRows(columns, await everyItem(route, values, onProgress)));

export function tablePanel(title, columns, rows, { tools, empty = "None." } = {}) {
  if (!rows.length) return panel(title, null, note(empty));
  const body = h("tbody", null, rows.map((row) => tableRow(columns, row)));
  return panel(title, [tools, csvButton(title, () => csvRows(columns, rows))], table(columns, body));
}

/** `add` shows the first page's items, and those of each next one that is asked for, and gives their elements. */
export function moreButton(route, values, first, add) {
  const place = h("div", { class: "more" });
  function button(page) {
    async function next() {
      const following = await get(route, { ...values, offset: page.next });
      const added = add(following.items);
      for (const element of added) element.classList.add("fresh");
      added[0]?.querySelector("a:not([tabindex])")?.focus();
      return button(following);
    }
    const label = page.total ? `Show more of ${number(page.total)}` : "Show more";
    return page.next !== null && h("button", { onclick: () => loaded(next, { place }) }, label);
  }
  add(first.items);
  return fill(place, button(first));
}

export function pagedTable(columns, route, values, first, rows = []) {
  const body = h("tbody");
  const more = moreButton(route, values, first, (items) => {
    rows.push(...items);
    return items.map((row) => body.appendChild(tableRow(columns, row)));
  });
  return [table(columns, body), more];
}

export const labelled = (label, control) => h("label", null, h("span", null, label), control);
export const textField = (label, name, params, more = {}) =>
  labelled(label, h("input", { name, value: params.get(name), required: true, autocomplete: "off", ...more }));

export function choice(label, name, params, options) {
  const option = ([value, text]) => h("option", { value, selected: value === params.get(name) }, text);
  return labelled(label, h("select", { name }, Object.entries(options).map(option)));
}

/** Submitting it goes to the view's address, with the fields as its parameters. */
export const form = (view, action, ...fields) =>
  h("form", { class: "ask", "data-view": view, autocomplete: "off" }, fields, h("button", { class: "primary" }, action));

export const examples = (view, ...samples) =>
  note("Try ", joined(samples.map(([label, values]) => h("a", { href: address(view, values) }, label))), ".");
