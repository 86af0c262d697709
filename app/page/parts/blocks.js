// What screens are laid out with.

import { adoptKey } from "../api.js";
import { mayRead, state } from "../state.js";
import { html, useEffect, useId, useRef } from "../view.js";
import { sentence } from "../words.js";

export const Card = ({ title, aside, children }) => html`
  <section class="card">
    ${title && html`<header><h2>${title}</h2>${aside}</header>`} ${children}
  </section>`;

export const Stat = ({ label, value, note, tone }) => html`
  <div class="stat">
    <dt>${label}</dt>
    <dd class=${tone}>${value}</dd>
    ${note && html`<dd class="soft">${note}</dd>`}
  </div>`;

export const Badge = ({ tone, children }) => html`<span class="badge ${tone}">${children}</span>`;
export const Version = ({ name }) => html`<p class="soft version">Version ${name}</p>`;
export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;
export const Warning = ({ text }) => text && html`<p class="notice">${sentence(text)}</p>`;
export const Sentences = ({ items }) =>
  items.length > 0 && html`<ul class="sentences">${items.map((one) => html`<li>${sentence(one)}</li>`)}</ul>`;

export const ReportLink = ({ of, name, children }) => html`
  <a href="report#${of}/${encodeURIComponent(name)}/report" target="_blank" rel="opener">${children}</a>`;

/** The first column names the rows. Those whose place is in `texts` are set to the left. */
export function Table({ label, head, rows, texts = [] }) {
  const kind = (place) => (!place || texts.includes(place) ? "text" : "");
  return html`
    <div class="scroll" tabindex="0" role="region" aria-label=${label}>
      <table>
        <thead><tr>${head.map((cell, at) => html`<th scope="col" class=${kind(at)}>${cell}</th>`)}</tr></thead>
        <tbody>
          ${rows.map(([name, ...cells]) => html`
            <tr>
              <th scope="row" class="text">${name}</th>
              ${cells.map((cell, at) => html`<td class=${kind(at + 1)}>${cell}</td>`)}
            </tr>`)}
        </tbody>
      </table>
    </div>`;
}

export function Problem({ error, scroll = true }) {
  const node = useRef();
  useEffect(() => void (scroll && node.current?.scrollIntoView({ block: "nearest" })), [error]);
  return error && html`<p class="problem" role="alert" ref=${node}>${sentence(error.message)}</p>`;
}

/** Draws a job's result with its child, which is a function; or else says why it cannot. */
export function Loaded({ job: { result, error, waiting }, children }) {
  if (error) return html`<${Problem} error=${error} scroll=${false} />`;
  if (!result) return html`<p class="empty" role="status">Loading…</p>`;
  return html`<div class="stack" aria-busy=${Boolean(waiting)}>${children(result)}</div>`;
}

export function KeyForm({ label, takesFocus }) {
  const [id, box] = [useId(), useRef()];
  useEffect(() => void (takesFocus && box.current.focus()), []);
  function submit(event) {
    event.preventDefault();
    adoptKey(box.current.value);
    box.current.value = "";
  }
  return html`
    <form class="key" onSubmit=${submit}>
      <label for=${id}>${label}</label>
      <input id=${id} ref=${box} type="password" autocomplete="off" required />
      <button>Use this key</button>
    </form>`;
}

/** Shows its children if the journal can be read, and otherwise how to get there. */
export function NeedsJournal({ children }) {
  if (mayRead()) return children;
  if (state.session.journal === "closed") {
    return html`
      <${Card} title="This needs a key of the journal">
        <p>
          The journal holds customers' scores, so it has keys of its own. Whoever runs the service
          sets them in <code>CHURN_JOURNAL_KEYS</code>. ${state.key && "The key in use is not one of them."}
        </p>
        <${KeyForm} label="Journal key" />
      <//>`;
  }
  return html`
    <${Card} title="This needs a journal">
      <p>The journal remembers scores, outcomes and campaigns. This service has none, so it keeps nothing about any customer.</p>
      <p>
        To get one, whoever runs the service runs <code>churn journal init</code> in its folder, and
        gives you a key. Until then you can <a href="#file">score a file</a>, ${" "}
        <a href="#campaigns/plan">plan a campaign</a> and <a href="#campaigns/measure">measure one from its files</a>.
      </p>
    <//>`;
}
