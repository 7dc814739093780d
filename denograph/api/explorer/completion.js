// A text field that offers stored phrases, as an ARIA combobox.

import { get } from "./api.js";
import { fill, h, number } from "./dom.js";
import { kindTag } from "./parts.js";

const PAUSE_MS = 90;
let made = 0;

/** `onPick` gets the phrase, or null for the offer to list all phrases with these words. */
export function phraseField(attributes, { onPick, offersAll = false }) {
  const id = `offers-${made++}`;
  const list = h("ul", { id, role: "listbox", "aria-label": "Phrases", hidden: true });
  let offers = [];
  let active = -1;
  let timer;

  function activate(at) {
    active = at;
    [...list.children].forEach((option, place) => (option.ariaSelected = place === at));
    if (at < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${id}-${at}`);
  }

  function show(found) {
    clearTimeout(timer);
    offers = found;
    const option = (offer, at) =>
      h(
        "li",
        { id: `${id}-${at}`, role: "option", onmousedown: (e) => e.preventDefault(), onclick: () => pick(at) },
        offer
          ? [h("span", null, offer.text), kindTag(offer.kind), h("span", { class: "count" }, number(offer.count))]
          : h("em", null, "All phrases with these words"),
      );
    fill(list, offers.map(option)).hidden = !offers.length;
    input.ariaExpanded = offers.length > 0;
    activate(-1);
  }

  function pick(at) {
    const offer = offers[at];
    if (offer) input.value = offer.text;
    show([]);
    onPick(offer);
  }

  async function suggest() {
    const [typed, asked] = [input.value, timer];
    const { items } = typed.trim() ? await get("complete", { q: typed }).catch(() => ({ items: [] })) : { items: [] };
    if (asked === timer && document.activeElement === input) show(items.length && offersAll ? [...items, null] : items);
  }

  function close() {
    show([]);
    timer = null;
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offers.length) {
      event.preventDefault();
      activate(((active + 1 + step + offers.length + 1) % (offers.length + 1)) - 1);
    } else if (step) oninput();
    else if (event.key === "Enter" && active >= 0) {
      event.preventDefault();
      pick(active);
    } else if (event.key === "Enter" || event.key === "Escape") close();
  }

  function oninput() {
    clearTimeout(timer);
    activate(-1);
    timer = setTimeout(suggest, PAUSE_MS);
  }

  const combobox = { role: "combobox", "aria-controls": id, "aria-expanded": "false", "aria-autocomplete": "list" };
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const input = h("input", { ...combobox, ...plain, oninput, onkeydown, onblur: close, ...attributes });
  return h("div", { class: "combobox" }, input, list);
}
