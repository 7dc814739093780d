// A photo on which boxes are drawn or picked, and a row for each box's role and sides.

import { fill, h, s } from "./dom.js";
import { labelled } from "./parts.js";
import { labelledBox, photoCanvas } from "./photo.js";

const SIDES = ["left", "top", "right", "bottom"];
const FIRST_ROLES = ["ARG0", "ARG1", "ARGM-LOC"];
const SMALLEST = 0.015; // of the photo's width: a smaller drag is a click

export class BoxEditor {
  regions = [];
  #offers = [];

  /** `image` is loaded. Boxes are in its own pixels, however large it is shown. */
  constructor(image, roles, onChange) {
    [this.size, this.roles, this.onChange] = [[image.naturalWidth, image.naturalHeight], roles, onChange];
    this.drawing = s("svg", { viewBox: `0 0 ${this.size.join(" ")}`, onpointerdown: (event) => this.#drag(event) });
    this.element = photoCanvas(image, roles.length > 0 && this.drawing);
    this.rows = h("div");
    this.offered = h("p", { class: "tabs" });
  }

  /** Without a box it is the whole photo, as the place. */
  add(box) {
    const free = FIRST_ROLES.find((one) => !this.regions.some((region) => region.role === one));
    this.regions.push(box ? { role: free ?? "ANY", box } : { role: "ARGM-LOC", box: [0, 0, ...this.size] });
    this.#changed();
  }

  offer(found) {
    this.#offers = found;
    this.#changed(false);
  }

  #pick(offer) {
    this.#offers = this.#offers.filter((one) => one !== offer);
    this.add([...offer.box]);
  }

  #point({ clientX, clientY }) {
    const { left, top, width, height } = this.drawing.getBoundingClientRect();
    const shares = [(clientX - left) / width, (clientY - top) / height];
    return shares.map((share, axis) => Math.round(Math.min(1, Math.max(0, share)) * this.size[axis]));
  }

  #drag(down) {
    if (down.button) return;
    const [x, y] = this.#point(down);
    const boxTo = (event) => {
      const [u, v] = this.#point(event);
      return [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];
    };
    this.drawing.setPointerCapture(down.pointerId);
    this.drawing.onpointermove = (event) => this.#draw(boxTo(event));
    this.drawing.onpointerup = this.drawing.onpointercancel = (event) => {
      this.drawing.onpointermove = this.drawing.onpointerup = this.drawing.onpointercancel = null;
      const box = boxTo(event);
      const isDrawn = Math.min(box[2] - box[0], box[3] - box[1]) > SMALLEST * this.size[0];
      const area = ({ box: [left, top, right, bottom] }) => (right - left) * (bottom - top);
      const under = this.#offers.filter(({ box: [left, top, right, bottom] }) => left <= x && x <= right && top <= y && y <= bottom);
      if (event.type === "pointerup" && isDrawn) this.add(box);
      else if (event.type === "pointerup" && under.length) this.#pick(under.sort((a, b) => area(a) - area(b))[0]);
      else this.#draw();
    };
  }

  #draw(unfinished) {
    const shape = (kind, box, label) => labelledBox(kind, box, label, this.size);
    fill(
      this.drawing,
      this.#offers.map((one) => shape("offered", one.box)),
      this.regions.map((one, at) => shape(one.role, one.box, `${at + 1} ${one.role}`)),
      unfinished && shape("ANY", unfinished),
    );
  }

  #row(region, at) {
    const edit = (change) => (event) => {
      change(event.target);
      this.#draw();
      this.onChange();
    };
    const options = [...this.roles, "ANY"].map((role) => h("option", { selected: role === region.role }, role));
    const role = h("select", { onchange: edit(({ value }) => (region.role = value)) }, options);
    const side = (name, index) => {
      const onchange = edit(({ value }) => (region.box[index] = Number(value)));
      return labelled(name, h("input", { type: "number", min: 0, max: this.size[index % 2], value: region.box[index], onchange }));
    };
    const onclick = () => {
      this.regions.splice(at, 1);
      this.#changed();
    };
    const remove = h("button", { onclick, "aria-label": `Remove box ${at + 1}` }, "✕");
    return h("div", { class: "ask region" }, labelled(`Role of box ${at + 1}`, role), SIDES.map(side), remove);
  }

  #changed(asks = true) {
    this.#draw();
    fill(this.rows, this.regions.map((region, at) => this.#row(region, at)));
    fill(this.offered, this.#offers.map((one) => h("button", { class: "small", onclick: () => this.#pick(one) }, one.noun)));
    if (asks) this.onChange();
  }
}
