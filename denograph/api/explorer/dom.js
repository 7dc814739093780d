// Makes elements. A string always becomes a text node, so no caption is ever read as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((one) => one !== false && one != null));
  return element;
}

export const h = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const s = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const number = (value) => value.toLocaleString("en");
export const amount = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const capitalizeText = (text) => text[0].toUpperCase() + text.slice(1);
export const score = (value) => (value === null ? "undefined" : value.toFixed(3));

export function percent(share) {
  return share > 0 && share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(1)}%`;
}

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return new URLSearchParams(given).toString();
}

// These views answer from the slice that the address names, and hand it on to one another.
const SLICED = ["overview", "phrase", "phrases", "children", "image", "compare", "reduce", "select", "differences", "lexicon"];

export function currentSlice() {
  const params = new URLSearchParams(location.search);
  return (SLICED.includes(params.get("view") ?? "overview") && params.get("slice")?.trim()) || null;
}

/** Names the set of images that the current view counts. */
export const describeScope = () => (currentSlice() ? `the slice “${currentSlice()}”` : "the corpus");
export const appendSliceName = (text) => (currentSlice() ? `${text} in ${describeScope()}` : text);
export const address = (view, values = {}) => `?${query({ view, slice: SLICED.includes(view) ? currentSlice() : null, ...values })}`;
