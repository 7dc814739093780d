// Shows the view that the address names, and turns links and forms into such addresses.

import { abandonCalls, get, hasToken, keepToken } from "./api.js";
import { captionView } from "./caption.js";
import { compareView } from "./compare.js";
import { phraseField } from "./completion.js";
import { childrenView, imageView, overview, phrasesView } from "./corpus.js";
import { differencesView } from "./differences.js";
import { address, fill, h } from "./dom.js";
import { lexiconView } from "./lexicon.js";
import { heading, labelled, loaded, note, phraseAddress } from "./parts.js";
import { phraseView } from "./phrase.js";
import { reduceView } from "./reduce.js";
import { searchView } from "./search.js";
import { selectView, sliceBanner } from "./select.js";
import { entailmentView, generateView, similarityView } from "./sentences.js";
import { situationView } from "./situation.js";

const VIEWS = new Map(
  Object.entries({
    overview,
    phrase: phraseView,
    phrases: phrasesView,
    children: childrenView,
    image: imageView,
    compare: compareView,
    select: selectView,
    differences: differencesView,
    lexicon: lexiconView,
    reduce: reduceView,
    entailment: entailmentView,
    similarity: similarityView,
    generate: generateView,
    search: searchView,
    caption: captionView,
    situation: situationView,
  }),
);
const KEPT_VISITS = 30;
// These have no form to submit: their view applies each `change` event.
const IMMEDIATE_INPUTS = "input:not(form input, [type=file])";
const main = document.getElementById("view");
const finder = document.getElementById("find");

const noSuchView = async () => [heading("No such view"), note(h("a", { href: address("overview") }, "Go to the first page."))];

/** A view as it was left, with all that was paged in, so that the back button returns to just that. */
class Page {
  #changing = [];
  #update;

  constructor(params) {
    this.params = params;
    const view = VIEWS.get(params.get("view") ?? "overview") ?? noSuchView;
    this.element = loaded(async () => view(params, await get("graph"), this));
    this.element.addEventListener("loaded", () => this.element.querySelector("[autofocus]")?.focus(), { once: true });
  }

  /** A change of these parameters alone goes to `update`, and the rest of the view stays. */
  updateOn(names, update) {
    [this.#changing, this.#update] = [names, update];
  }

  absorbs(next) {
    const changed = [...this.params.keys(), ...next.keys()].filter((name) => this.params.get(name) !== next.get(name));
    if (!changed.length || !changed.every((name) => this.#changing.includes(name))) return false;
    this.params = next;
    this.#update(next);
    return true;
  }
}

const visits = new Map(); // by the key of a history entry
let visit;

function leave() {
  if (!visit) return;
  const isWhole = main.contains(visit.page.element) && !main.querySelector("[aria-busy], [role=alert]");
  visits.delete(visit.key);
  if (isWhole) visits.set(visit.key, { ...visit, title: document.title, scroll: scrollY });
  if (visits.size > KEPT_VISITS) visits.delete(visits.keys().next().value);
}

/** Discards edits that the answer on the page does not reflect, such as the query that led away from it. */
function resetFields() {
  for (const form of main.querySelectorAll("form[data-view]")) form.reset();
  // A hidden input has no default value for `reset` to restore.
  for (const input of main.querySelectorAll("[data-initial-value]")) input.value = input.dataset.initialValue;
  for (const input of main.querySelectorAll(IMMEDIATE_INPUTS)) input.value = input.defaultValue;
}

function show() {
  const params = new URLSearchParams(location.search);
  if (!history.state) history.replaceState(Math.random(), "");
  const [key, last] = [history.state, visit];
  resetFields(); // before the page is detached, which would commit a focused field's edit
  leave();
  const earlier = key !== last?.key && visits.get(key);
  finder.elements.q.value = "";
  visit = { key, page: last?.page };
  if (main.contains(last?.page.element ?? null) && last.page.absorbs(params)) return;
  abandonCalls();
  for (const link of document.querySelectorAll("header nav a, .brand")) {
    const view = new URLSearchParams(link.search).get("view");
    if (view) link.setAttribute("href", address(view));
    link.ariaCurrent = view && view === params.get("view") ? "page" : null;
  }
  fill(document.getElementById("slice"), sliceBanner(params));
  document.title = earlier?.title ?? "denograph";
  visit.page = earlier?.page ?? new Page(params);
  fill(main, visit.page.element);
  visit.page.absorbs(params);
  if (last) main.focus({ preventScroll: true });
  scrollTo(0, earlier?.scroll ?? 0);
}

function go(search) {
  if (search !== location.search) history.pushState(null, "", search);
  show();
}

function askForToken() {
  if (main.querySelector("input[type=password]")) return;
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "one-time-code" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    show();
  };
  const form = h("form", { class: "ask", onsubmit }, labelled("Token", input), h("button", { class: "primary" }, "Open"));
  const refused = hasToken() && h("p", { class: "error", role: "alert" }, "That token was refused.");
  const help = note("It is the server's DENOGRAPH_TOKEN. This tab remembers it until it is closed.");
  fill(main, h("div", { class: "narrow" }, heading("This server needs its token"), refused, form, help));
  input.focus();
}

document.addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (href === "#view") main.focus();
  else if (!href?.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  else go(href);
  event.preventDefault();
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.view) return;
  event.preventDefault();
  go(address(event.target.dataset.view, Object.fromEntries(new FormData(event.target))));
});

main.addEventListener("change", ({ target }) => {
  if (target.matches(IMMEDIATE_INPUTS)) target.defaultValue = target.value;
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  finder.elements.q.focus();
});

const onPick = (phrase) => go(phrase ? phraseAddress(phrase) : address("phrases", { q: finder.elements.q.value }));
const field = { name: "q", required: true, placeholder: "Search: dogs running", "aria-label": "Search for a phrase" };
fill(finder, phraseField(field, { onPick, offersAll: true }));
history.scrollRestoration = "manual";
addEventListener("popstate", show);
addEventListener("pageshow", (event) => event.persisted && resetFields());
addEventListener("unauthorized", askForToken);
show();
