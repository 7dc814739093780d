// Finds images by meaning, from a text or from a photo.

import { get, uploadForm } from "./api.js";
import { h, score } from "./dom.js";
import { csvButton } from "./downloads.js";
import { IMAGE, card, cards, marked } from "./images.js";
import * as parts from "./parts.js";
import { column, heading, labelled, loaded, note, textField } from "./parts.js";

const LIMIT = 24;
const WAITING = "Searching… The first time also loads the model.";
const PHOTO_GONE = "An address does not hold an uploaded photo. Choose the photo again.";
const COLUMNS = [IMAGE, column("caption", (row) => row.caption), column("cosine", (row) => row.score)];
// By the key in the address, so that each search by a photo has its own history entry.
const chosenPhotos = new Map();

function hitsPanel({ items }) {
  if (!items.length) return h("p", { class: "empty" }, "None of that phrase's images has a photo in the index.");
  const guesses = items[0].is_guess && note("No caption supports that phrase. These are guesses that look like it.");
  const shown = items.map((hit) => card(hit, marked(hit), note(`cosine ${score(hit.score)}`)));
  return parts.panel("Nearest images", csvButton("search", () => parts.csvRows(COLUMNS, items)), guesses, cards(shown));
}

function searchByPhoto(photo, { within, find, limit }) {
  const fields = Object.entries({ photo, within, find, limit }).filter(([, value]) => value);
  return uploadForm("search", Object.fromEntries(fields));
}

/** Makes `form` search by a photo while its text is empty. `initialKey` is that of the photo in the address. */
function createPhotoChooser(form, initialKey) {
  const { text } = form.elements;
  let photoKey;
  function setPhotoKey(key) {
    const transfer = new DataTransfer();
    if (key) transfer.items.add(chosenPhotos.get(key));
    [photoKey, input.files, text.required] = [key, transfer.files, !key];
  }
  function onchange() {
    if (!input.files[0]) return setPhotoKey(photoKey); // a cancelled dialog empties the input
    const key = Math.random().toString(36).slice(2);
    chosenPhotos.set(key, input.files[0]);
    setPhotoKey(key);
    text.value = "";
    form.requestSubmit();
  }
  const input = h("input", { type: "file", accept: "image/*", onchange });
  form.addEventListener("formdata", ({ formData }) => photoKey && !text.value && formData.set("photo", photoKey));
  form.addEventListener("reset", () => setPhotoKey(initialKey));
  setPhotoKey(initialKey);
  return labelled("Or search by a photo ", input);
}

export async function searchView(params, facts) {
  const values = { text: params.get("text"), within: params.get("within"), find: params.get("find"), limit: LIMIT };
  const photoKey = values.text ? null : params.get("photo");
  const photo = chosenPhotos.get(photoKey);
  const sample = parts.examples("search", ["a dog at the seaside", { text: "a dog at the seaside" }]);
  const remedy = h("p", { class: "empty" }, parts.withCode("This graph has no index yet. Run `denograph index GRAPH`."));
  const place = h("div", null, photoKey ? h("p", { class: "empty" }, PHOTO_GONE) : facts.indexes.length ? sample : remedy);
  const fetchHits = () => (photo ? searchByPhoto(photo, values) : get("search", values));
  if (photo || values.text) loaded(async () => hitsPanel(await fetchHits()), { place, waiting: WAITING });

  const choices = { "": photo ? "photos for a photo" : "captions for a text", photos: "photos", captions: "captions" };
  const find = facts.indexes.includes("photos") && parts.choice("Match", "find", params, choices);
  const form = parts.form("search", "Search", textField("Text", "text", params), textField("Only within the phrase", "within", params, { required: false }), find);
  const byPhoto = createPhotoChooser(form, photo && photoKey);
  return h("div", { class: "narrow" }, heading("Search images"), form, h("p", null, byPhoto), place);
}
