// Calls the service. The key lives in this variable alone, and is gone when the page is closed.

import { byId } from "./dom.js";

let key = "";
let asking = null;

export const usesKey = () => key !== "";

/** Gives the reply as a Blob, or throws an Error that has the service's `fields`. */
export async function call(path, body, onProgress) {
  for (;;) {
    const request = await send(path, body, onProgress);
    if (request.status === 200) return request.response;
    if (request.status !== 401) throw await failure(request);
    await (asking ??= askForKey());
  }
}

export const callJson = async (...request) => JSON.parse(await (await call(...request)).text());

/** Wraps `call` or `callJson` so that an answer overtaken by a later question never arrives. */
export function latestOnly(ask) {
  let latest = 0;
  const wrapped = (...request) => {
    const mine = ++latest;
    return new Promise((resolve, reject) => {
      const unlessStale = (settle) => (outcome) => mine === latest && settle(outcome);
      ask(...request).then(unlessStale(resolve), unlessStale(reject));
    });
  };
  wrapped.forget = () => ++latest;
  return wrapped;
}

// XMLHttpRequest, because fetch cannot tell how much of an upload has gone.
function send(path, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(body === undefined ? "GET" : "POST", path);
    request.responseType = "blob";
    if (key) request.setRequestHeader("X-API-Key", key);
    if (onProgress) request.upload.onprogress = (sent) => onProgress(sent.loaded / sent.total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error("The service did not answer, or the file has changed."));
    request.send(body);
  });
}

async function failure(request) {
  try {
    const { error } = JSON.parse(await request.response.text());
    return Object.assign(new Error(error.message), { fields: error.fields });
  } catch {
    return new Error(`The service answered with status ${request.status}.`);
  }
}

function askForKey() {
  const form = byId("key-form");
  form.hidden = false;
  byId("key-error").textContent = key ? "That key was not accepted." : "";
  byId("key").focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      key = byId("key").value.trim().replace(/[^\x20-\x7e]/g, "?");
      form.reset();
      form.hidden = true;
      asking = null;
      resolve();
    };
  });
}
