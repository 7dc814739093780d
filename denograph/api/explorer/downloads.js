// Buttons that save a table as CSV, or a picture as SVG.

import { appendSliceName, currentSlice, describeScope, h, s } from "./dom.js";

// The same rule as `guarded` in utils/files.py, so that `denograph build` can undo it.
const FORMULA_START = /^(?!-\d+(\.\d+)?$)(?=\s*[=+\-@＝＋－＠]|['\t\r\n])/;
// File names drop punctuation, which would give `split!=test` the name of `split=test`.
const OPERATOR_NAMES = { "!=": "not", "<": "below", "<=": "at most", ">": "above", ">=": "at least" };
const FOOTER_HEIGHT = 22;

function save(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  const spelled = name.replace(/!=|[<>]=?/g, (operator) => ` ${OPERATOR_NAMES[operator]} `);
  const download = spelled.replace(/[^\p{L}\p{N}.]+/gu, "-").replace(/^(.{1,90}).*(\.\w+)$/u, "$1$2").replace(/-(?=\.\w+$)/, "");
  h("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A spreadsheet would run a text that starts like a formula. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(FORMULA_START, "'").replaceAll('"', '""')}"`;
}

function button(label, what, act) {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await act((share) => (element.textContent = `${label} ${Math.round(100 * share) || 0}%`));
      element.textContent = label;
    } catch (error) {
      element.textContent = `${label} failed: ${error.message}`;
      setTimeout(() => (element.textContent = label), 5000);
    }
    element.ariaBusy = null;
  };
  const element = h("button", { class: "small", "aria-label": `Download ${what} as ${label}`, onclick }, label);
  return element;
}

/** `rows` gives arrays of cells, the header first. It is told how to report its progress. */
export const csvButton = (what, rows) =>
  button("CSV", what, async (onProgress) => {
    const fileName = `${appendSliceName(what)}.csv`; // the view may be left before the rows arrive
    const lines = (await rows(onProgress)).map((row) => `${row.map(cell).join(",")}\r\n`);
    save(fileName, "text/csv", `\ufeff${lines.join("")}`);
  });

/** A saved picture has no banner above it to say which images it counts. */
function appendSliceFooter(svg) {
  const { x, y, width, height } = svg.viewBox.baseVal;
  const text = `Counts are within ${describeScope()}.`;
  const fitting = text.length * 6 > width - 12 && { textLength: width - 12, lengthAdjust: "spacingAndGlyphs" };
  svg.append(s("text", { x: x + 6, y: y + height + FOOTER_HEIGHT - 6, "font-size": 11, fill: "#556274", ...fitting }, text));
  svg.setAttribute("viewBox", `${x} ${y} ${width} ${height + FOOTER_HEIGHT}`);
  svg.setAttribute("height", height + FOOTER_HEIGHT);
}

export const svgButton = (what, picture) =>
  button("SVG", what, () => {
    const copy = picture().cloneNode(true);
    for (const link of copy.querySelectorAll("a")) link.removeAttribute("href");
    copy.removeAttribute("style");
    if (currentSlice()) appendSliceFooter(copy);
    // XML has no way to write these characters.
    const text = new XMLSerializer().serializeToString(copy).replace(/[\0-\b\v\f\x0e-\x1f\ufffe\uffff]/g, " ");
    save(`${appendSliceName(what)}.svg`, "image/svg+xml", text);
  });
