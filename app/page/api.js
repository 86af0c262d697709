// Calls the service: requests, uploads and downloads, and what the key may do.

import { drop, job, refresh, run, set, state } from "./state.js";
import { useEffect } from "./view.js";
import { worded } from "./words.js";

const PATIENCE = 8_000;
const NO_ANSWER = "The service did not answer.";

/** Gives the reply as a Blob, or only one `header`; or throws an Error that has the service's `status` and `fields`. */
export function call(path, { body, method = body ? "POST" : "GET", signal, onProgress, quick, header } = {}) {
  // XMLHttpRequest, because fetch cannot tell how much of an upload has gone.
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const isUpload = body instanceof FormData;
    request.open(method, path);
    request.responseType = "blob";
    request.timeout = quick ? PATIENCE : 0;
    if (state.key) request.setRequestHeader("X-API-Key", state.key);
    if (isUpload) request.upload.onprogress = (sent) => onProgress?.(sent.loaded / sent.total);
    request.onload = async () =>
      request.status < 300 ? resolve(header ? request.getResponseHeader(header) : request.response) : reject(await failure(request));
    request.onerror = request.ontimeout = request.onabort = ({ type }) => {
      // Once the service is reached again, all that failed is asked anew.
      if (!isUpload && type !== "abort") set({ unreachable: NO_ANSWER });
      reject(new Error(isUpload ? `${NO_ANSWER} If the file has changed, choose it again.` : NO_ANSWER));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

export const callJson = async (...request) => JSON.parse(await (await call(...request)).text());

async function failure({ status, response }) {
  if (status === 401) {
    set({ needsKey: true });
    return Object.assign(new Error("The service needs a valid key. Enter it above."), { status });
  }
  try {
    const { error } = JSON.parse(await response.text());
    return Object.assign(new Error(error.notices?.map(worded).join(". ") ?? error.message), { status, fields: error.fields });
  } catch {
    return new Error(`The service answered with status ${status}.`);
  }
}

const filled = (fields) => Object.entries(fields).filter(([, value]) => value || value === 0);
export const withQuery = (path, fields) =>
  [path, `${new URLSearchParams(filled(fields))}`].filter(Boolean).join("?");

export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of filled(fields)) form.append(name, value);
  return form;
}

/** The job that reads a path, whenever it or the epoch changes. `keep` shows the last meanwhile. */
export function useRead(name, path, { keep = false } = {}) {
  useEffect(() => {
    const read = async (how) => ({ ...(await callJson(path, how)), path });
    if (path) run(name, read, { keep: true });
  }, [path, state.epoch]);
  useEffect(() => () => drop(name), []);
  const found = job(name);
  const isOfAnother = found.result && found.result.path !== path;
  return isOfAnother ? { waiting: true, result: keep ? found.result : undefined } : found;
}

/** Saves a reply as a file, unless the job is dropped first. */
export const download = (name, file, work, after) =>
  run(name, work, {
    then(blob) {
      const href = URL.createObjectURL(blob);
      Object.assign(document.createElement("a"), { href, download: file }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      after?.();
    },
  });

/** Finds out what this key may do, and whether another model is in service. */
export async function sync() {
  const key = state.key;
  try {
    const session = await callJson("session", { quick: true });
    const former = state.model?.model_version;
    const model = session.model_version === former ? state.model : await callJson("model");
    if (key !== state.key) return;
    const isNew = former && model.model_version !== former;
    const hasChanged = isNew || state.needsKey || state.unreachable;
    set({ session, model, needsKey: false, unreachable: false, ...(isNew && { formerVersion: former }) });
    if (hasChanged) refresh();
  } catch (error) {
    set({ unreachable: error.status === 401 ? false : error.message });
  }
}

export function adoptKey(key) {
  key = key.trim().replace(/[^\x20-\x7e]/g, "?");
  sessionStorage.setItem("key", key);
  set({ key });
  return sync();
}
