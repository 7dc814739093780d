// A photo's situation: its likeliest verbs, and for the chosen one its roles with their boxes.

import { uploadForm } from "./api.js";
import { fill, h, percent, s } from "./dom.js";
import * as parts from "./parts.js";
import { labelled, loaded, note } from "./parts.js";
import { asShown, FIRST_TIME, labelledBox, photoCanvas, photoView, shownImage } from "./photo.js";

const COLOURS = 6;
const colour = (at) => `colour-${at % COLOURS}`;
const COLUMNS = [
  parts.column("role", (row) => row.role, (row) => [h("span", { class: `swatch ${colour(row.at)}` }), row.role]),
  parts.column("noun", (row) => row.noun ?? "", (row) => row.noun ?? h("span", { class: "note" }, "empty")),
  { ...parts.column("chance", (row) => row.score, (row) => [percent(row.score), parts.gauge(row.score)]), isNumber: true },
  parts.column("box", (row) => row.box?.join(" ") ?? "", (row) => row.box?.join(", ") ?? (row.noun && h("span", { class: "note" }, "no box"))),
];

async function workbench(file) {
  const image = await shownImage(file, "The photo to recognize");
  const photo = await asShown(file, image);
  const drawing = s("svg", { class: "still", "aria-hidden": "true" });
  const [result, roles] = [h("div"), h("div")];
  const verb = h("input", { autocomplete: "off", onchange: ask });

  function answer({ frames, width, height }) {
    drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const label = (one) => (one.score === null ? one.verb : `${one.verb} ${percent(one.score)}`);
    const buttons = frames.map((one, at) => h("button", { class: "small", onclick: () => choose(at) }, label(one)));
    function choose(chosen) {
      const rows = Object.entries(frames[chosen].roles).map(([role, one], at) => ({ role, at, ...one }));
      const boxed = rows.filter((one) => one.box);
      fill(drawing, boxed.map((one) => labelledBox(colour(one.at), one.box, `${one.role}: ${one.noun}`, [width, height], one.at)));
      buttons.forEach((one, at) => (one.ariaPressed = at === chosen));
      const title = h("div", { class: "verdict", role: "status" }, h("strong", null, frames[chosen].verb));
      fill(roles, title, parts.tablePanel("Its roles", COLUMNS, rows));
    }
    choose(0);
    return [roles, frames.length > 1 && parts.panel("Likeliest verbs", null, h("p", { class: "tabs" }, buttons))];
  }

  function ask() {
    fill(drawing);
    const waiting = `Looking… ${result.turn ? "" : FIRST_TIME}`;
    const asked = verb.value;
    const load = async () => {
      const found = await uploadForm("recognize", { photo, verb: asked });
      return asked === verb.value && answer(found);
    };
    loaded(load, { place: result, waiting });
  }

  ask();
  const side = h("div", null, result, h("div", { class: "ask" }, labelled("Verb, if you know it", verb)));
  return h("div", { class: "split halves" }, image ? photoCanvas(image, drawing) : note("This browser cannot show the photo."), side);
}

export const situationView = (params, facts) => photoView("Recognize a situation", params, facts, facts.has_recognizer, workbench);
