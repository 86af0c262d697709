// Boxes and buttons. What is typed lives in the state, under the form's name.

import { edit, job, typed } from "../state.js";
import { html, useId, useState } from "../view.js";
import { LABELS } from "../words.js";
import { Problem } from "./blocks.js";

/** A labelled box. With `choices`, pairs of a value and its words, it is a menu. */
export function Box({ label, value = "", onValue, choices, hint, problem, warning, wide, ...rest }) {
  const id = useId();
  const note = problem ?? warning ?? hint;
  const attributes = {
    id,
    value,
    onInput: (event) => onValue(event.target.value),
    "aria-describedby": note && `${id}-note`,
    "aria-invalid": Boolean(problem),
    ...rest,
  };
  return html`
    <div class="box ${wide ? "wide" : ""}">
      <label for=${id}>${label}</label>
      ${choices
        ? html`<select ...${attributes}>${choices.map(([one, words]) => html`<option value=${one}>${words}</option>`)}</select>`
        : html`<input autocomplete="off" ...${attributes} />`}
      ${note && html`<p id="${id}-note" class=${problem ? "wrong" : warning ? "warning" : "soft"}>${note}</p>`}
    </div>`;
}

/** The makers of a form's controls. `onEdit` follows each change, and `error` is the last reply's. */
export function controlsOf(form, { defaults = {}, onEdit, error } = {}) {
  const values = { ...defaults, ...typed(form) };
  const change = (name) => (value) => {
    edit(form, { [name]: value });
    onEdit?.(name);
  };
  const isNamed = (name) => error?.fields?.some(({ field }) => field === name);
  return {
    values,
    box: (name, more) => html`
      <${Box} label=${LABELS[name]} value=${values[name]} onValue=${change(name)}
        warning=${isNamed(name) ? "See the message below." : undefined} ...${more} />`,
    tick: (name) => html`
      <label class="tick">
        <input type="checkbox" checked=${Boolean(values[name])} onChange=${(event) => change(name)(event.target.checked)} />
        ${LABELS[name]}
      </label>`,
    file: (name, label) => html`<${FileBox} label=${label} file=${values[name]} onFile=${change(name)} />`,
    // It opens by itself when a message names one of its fields.
    more: (title, names, children) => html`
      <details ref=${(node) => void (node && names.some(isNamed) && (node.open = true))}>
        <summary>${title}</summary>
        <div class="fields">${children}</div>
      </details>`,
  };
}

export const READING = ["decimal", "sheet", "encoding", "id"];
const MARKS = [["", "as the file shows"], [".", "point: 1,234.5"], [",", "comma: 1.234,5"]];
export const readingBoxes = (box) => READING.map((name) => box(name, name === "decimal" && { choices: MARKS }));
export const picked = (values, names) => Object.fromEntries(names.map((name) => [name, values[name]]));

function FileBox({ label, file, onFile }) {
  const [isOver, setOver] = useState(false);
  const dragging = (over) => (event) => {
    event.preventDefault();
    setOver(over);
    if (event.type === "drop" && event.dataTransfer.files.length) onFile(event.dataTransfer.files[0]);
  };
  function remove({ currentTarget }) {
    currentTarget.parentNode.querySelector("input").focus();
    onFile(undefined);
  }
  function choose({ target }) {
    if (target.files.length) onFile(target.files[0]);
    target.value = ""; // Or choosing a mended file by the same name would be no change.
  }
  return html`
    <div class="drop ${isOver ? "over" : ""}" onDragOver=${dragging(true)} onDragLeave=${dragging(false)} onDrop=${dragging(false)}>
      <label>
        <input type="file" class="unseen" onChange=${choose} />
        <strong>${label}</strong>
        <span class="soft">${file ? file.name : "Drop it here or choose it: CSV, a workbook, Parquet, JSON or SAS"}</span>
      </label>
      ${file && html`<button type="button" class="quiet" onClick=${remove}>Remove<span class="unseen"> ${file.name}</span></button>`}
    </div>`;
}

/** A button that shows the work of the job `name`. Without `onClick`, it submits its form. */
export function Action({ name, onClick, kind = "", children }) {
  const { waiting, progress = 1 } = job(name);
  const press = (event) => (waiting ? event.preventDefault() : onClick?.());
  return html`
    <button type=${onClick ? "button" : "submit"} class=${kind} aria-busy=${Boolean(waiting)} onClick=${press}>
      ${children}${waiting && progress < 1 && ` (${Math.round(100 * progress)}% sent)`}
    </button>`;
}

/** A row of buttons, and below it what went wrong with their jobs. */
export const Actions = ({ jobs, children }) => html`
  <div class="actions">${children}</div>
  ${jobs.map((name) => html`<${Problem} error=${job(name).error} />`)}`;

export function Form({ onSubmit, children }) {
  function submit(event) {
    event.preventDefault();
    onSubmit?.();
  }
  return html`<form class="stack" novalidate onSubmit=${submit}>${children}</form>`;
}
