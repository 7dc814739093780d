// Calls the API. Addresses are relative, so the explorer works under any root path.

import { currentSlice, query } from "./dom.js";

const TOKEN = "denograph-token";
const LARGEST_PAGE = 1000;
let calls = new AbortController();

class Problem extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

export function abandonCalls() {
  calls.abort();
  calls = new AbortController();
}

async function call(path, { headers = {}, ...options } = {}) {
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN)}`;
  const response = await fetch(path, { signal: calls.signal, ...options, headers }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Problem({ message: "the server does not answer. Is `denograph serve` still running?" });
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Problem(body.error ?? { message: `the server answered with status ${response.status}` });
}

/** A JavaScript number would round an integer above 2^53, such as a 64-bit id among the attributes. */
const preserveLargeInteger = (_, value, context) =>
  context && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value;

export async function get(route, values = {}, options = {}) {
  const response = await call(`v1/${route}?${query({ slice: currentSlice(), ...values })}`, options);
  return JSON.parse(await response.text(), preserveLargeInteger);
}

const upload = async (route, body) =>
  (await call(`v1/${route}`, { method: "POST", body })).json();

export function uploadForm(route, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return upload(route, body);
}

/** The answer of a batch route for one item. */
export async function one(route, item) {
  const body = JSON.stringify({ items: [item] });
  const headers = { "Content-Type": "application/json" };
  const [result] = (await (await call(`v1/${route}`, { method: "POST", headers, body })).json()).results;
  if (result.error) throw new Problem(result.error);
  return result;
}

/** For a download, which goes on when its view is left. */
export async function everyItem(route, values, onProgress) {
  const [items, slice] = [[], currentSlice()];
  for (let offset = 0; offset !== null; ) {
    const page = await get(route, { slice, ...values, offset, limit: LARGEST_PAGE }, { signal: null });
    items.push(...page.items);
    onProgress(items.length / page.total);
    offset = page.next;
  }
  return items;
}

export const photoFile = async (id, size) =>
  (await call(`v1/photo?${query({ id, size })}`, { signal: null })).blob();

/** An image element cannot send the token, so with one the photo is fetched for it. */
export async function showPhoto(element, id, size) {
  element.src = hasToken() ? URL.createObjectURL(await photoFile(id, size)) : `v1/photo?${query({ id, size })}`;
  await element.decode().finally(() => URL.revokeObjectURL(element.src));
}
