// All that the page knows. Every change goes through `set`, which draws the page again.

export const state = {
  // It lasts as long as the tab, so that a reload does not ask for it again.
  key: sessionStorage.getItem("key") ?? "",
  needsKey: false,
  unreachable: false,
  session: null,
  model: null,
  // The version that was in service before, until the user has taken note of the change.
  formerVersion: null,
  // Rises whenever what was read may be out of date.
  epoch: 0,
  // What has been typed, by form and then by field.
  forms: JSON.parse(sessionStorage.getItem("forms")) ?? {},
  // Requests by name, each with `waiting`, `progress`, `result` and `error`.
  jobs: {},
};

let draw = () => {};
export const onChange = (listener) => (draw = listener);

export function set(changes = {}) {
  Object.assign(state, changes);
  draw();
}

export const refresh = () => set({ epoch: state.epoch + 1 });
export const mayRead = () => ["read", "write"].includes(state.session.journal);
export const mayWrite = () => state.session.journal === "write";

export const typed = (form) => state.forms[form] ?? {};

export function edit(form, changes) {
  set({ forms: { ...state.forms, [form]: { ...typed(form), ...changes } } });
  // These outlast a reload. They hold no customer's data, and a file cannot be kept.
  const { value, plan } = state.forms;
  sessionStorage.setItem("forms", JSON.stringify({ value, plan }, (_, one) => (one instanceof File ? undefined : one)));
}

export const job = (name) => state.jobs[name] ?? {};
const put = (name, value) => set({ jobs: { ...state.jobs, [name]: value } });

/** Forgets jobs. Their requests are aborted, and whatever they would have given is dropped. */
export function drop(...names) {
  for (const name of names.filter((name) => state.jobs[name])) {
    job(name).stop?.abort();
    put(name, undefined);
  }
}

/** Starts `work` in place of any job of that name, and calls `then` unless it is overtaken. */
export async function run(name, work, { keep = false, then } = {}) {
  const stop = new AbortController();
  const waiting = { waiting: true, stop, result: keep ? job(name).result : undefined };
  const update = (value) => stop.signal.aborted || put(name, value);
  job(name).stop?.abort();
  update(waiting);
  try {
    const onProgress = (progress) => update({ ...waiting, progress });
    const result = await work({ signal: stop.signal, onProgress });
    update({ result });
    if (!stop.signal.aborted) then?.(result);
  } catch (error) {
    update({ error });
  }
}
