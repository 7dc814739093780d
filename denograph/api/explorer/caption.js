// Captions a photo, with its evidence, or as its boxes' roles ask.

import { uploadForm } from "./api.js";
import { BoxEditor } from "./boxes.js";
import { h, percent, score } from "./dom.js";
import { card, cards } from "./images.js";
import * as parts from "./parts.js";
import { labelled, loaded, note, withCode } from "./parts.js";
import { asShown, FIRST_TIME, photoView, shownImage } from "./photo.js";

const ROLES = "Drag on the photo to draw a box. ARG0 acts, ARG1 is acted on, and ARGM-LOC is where.";
const NO_ROLES = "Boxes with roles need a ReCAP model: `denograph serve GRAPH --captioner DIR`.";
const NO_PHOTOS = "`denograph serve GRAPH --photos DIR` shows their pictures.";
const share = (row) => [percent(row.share), parts.gauge(row.share)];
const VOTES = [parts.phraseColumn("phrase"), { ...parts.column("votes", (row) => row.share, share), isNumber: true }];

function answer({ text, phrases, neighbours }) {
  const near = neighbours.map((row) => card(row, note(`cosine ${score(row.score)}`)));
  return [
    h("div", { class: "verdict", role: "status" }, h("strong", null, text)),
    phrases.length > 0 && parts.tablePanel("Its phrases, as the neighbours vote", VOTES, phrases),
    near.length > 0 && parts.panel("Nearest photos", null, !neighbours[0].has_photo && note(withCode(NO_PHOTOS)), cards(near)),
  ];
}

async function workbench(file, roles) {
  const image = await shownImage(file, "The photo to caption");
  const photo = roles.length ? await asShown(file, image) : file;
  const [result, finding] = [h("div"), h("div")];
  const predicate = h("input", { autocomplete: "off", onchange: ask });
  const editor = new BoxEditor(image ?? h("img"), roles, ask);

  function ask() {
    const asked = { predicate: predicate.value };
    for (const { role, box } of editor.regions) (asked[role] ??= []).push(box);
    const load = async () => answer(await uploadForm("caption", { photo, roles: JSON.stringify(asked) }));
    loaded(load, { place: result, waiting: `Writing… ${result.turn ? "" : FIRST_TIME}` });
  }

  async function find() {
    const { boxes } = await uploadForm("boxes", { photo });
    editor.offer(boxes);
    return note(boxes.length ? "Click a dashed box, or its name, to pick it." : "The detector found nothing.");
  }

  const tools = [
    h("button", { class: "small", onclick: () => loaded(find, { place: finding, waiting: `Looking… ${FIRST_TIME}` }) }, "Find boxes"),
    h("button", { class: "small", onclick: () => editor.add() }, "Add a box"),
  ];
  const verb = h("div", { class: "ask" }, labelled("Predicate, if you want one", predicate));
  const controls = parts.panel("Roles", tools, note(ROLES), finding, editor.offered, editor.rows, verb);
  ask();
  const side = h("div", null, result, roles.length ? image && controls : note(withCode(NO_ROLES)));
  return h("div", { class: "split halves" }, image ? editor.element : note("This browser cannot show the photo."), side);
}

export const captionView = (params, facts) =>
  photoView("Caption a photo", params, facts, facts.has_captioner, (file) => workbench(file, facts.roles));
