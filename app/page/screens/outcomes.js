// What the journal is told: who has left, who has opted out, and plans that were made elsewhere.

import { callJson, formOf } from "../api.js";
import { Card, Empty, Sentences } from "../parts/blocks.js";
import { Action, Actions, controlsOf, Form, picked, READING, readingBoxes } from "../parts/forms.js";
import { drop, edit, job, mayWrite, refresh, run } from "../state.js";
import { html } from "../view.js";
import { showStarted, StartBoxes } from "./planned.js";

const ABSENCES = [["", "stop, if they are many"], ["left", "have left"], ["unknown", "are unknown"]];
const ORDERS = [["", "as the file shows"], ...["day first", "month first", "year first"].map((one) => [one, one])];

/** A form that is posted as it stands. Its child is a function, which is given the controls. */
function Posting({ name, path, title, action, then = refresh, children }) {
  const { result, error, waiting } = job(name);
  const controls = controlsOf(name, { error, onEdit });
  function onEdit(field) {
    // What was said of one file is not true of the next: its day would drop the later leavers.
    const { file: former, ...said } = controls.values;
    if (field === "file" && former) edit(name, picked({}, Object.keys(said)));
    if (!waiting) drop(name);
  }
  const submit = () => run(name, (how) => callJson(path, { ...how, body: formOf(controls.values) }), { then });
  return html`
    <${Card} title=${title}>
      <${Form} onSubmit=${submit}>
        ${children(controls)}
        <${Actions} jobs=${[name]}><${Action} name=${name}>${action}<//><//>
      <//>
      <div role="status"><${Sentences} items=${result?.notices ?? []} /></div>
    <//>`;
}

export function Outcomes() {
  if (!mayWrite()) return html`<${Card}><${Empty}>Adding to the journal takes a write key. This key may only read.<//><//>`;
  return html`
    <${Posting} name="outcomes" path="outcomes" title="Who has left" action="Record the outcomes">
      ${({ box, file, more }) => html`
        <p>Give ids with the dates of leaving, or every customer with a column that says who has left.</p>
        ${file("file", "A table of outcomes")}
        <div class="fields">
          ${box("as_of", { type: "date", hint: "All who left before this day are in the file. By default, from its dates." })}
          ${box("since", { type: "date", hint: "For a list of leavers only." })}
          ${box("absent_means", { choices: ABSENCES })}
        </div>
        ${more("How to read it", ["target", "positive", "dates", ...READING], [
          box("target"), box("positive"), box("dates", { choices: ORDERS }), readingBoxes(box),
        ])}`}
    <//>
    <${Posting} name="opt-outs" path="opt-outs" title="Who must not be called" action="Record the opt-outs">
      ${({ box, tick, file, more }) => html`
        ${file("file", "A list of opt-outs")}
        ${more("How to read the list", ["id", "encoding", "every_row"], [box("id"), box("encoding"), tick("every_row")])}`}
    <//>
    <${Posting} name="start" path="campaigns" title="A plan that was made elsewhere" action="Start the campaign" then=${showStarted}>
      ${({ box, tick, file }) => html`
        ${file("file", "The plan's file")} <div class="fields"><${StartBoxes} box=${box} /></div> ${tick("drop_barred")}`}
    <//>`;
}
