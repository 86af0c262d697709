// A campaign's result from its two files, for which no journal is needed.

import { callJson, formOf } from "../api.js";
import { Card } from "../parts/blocks.js";
import { Action, Actions, controlsOf, Form, READING, readingBoxes } from "../parts/forms.js";
import { Result } from "../parts/result.js";
import { drop, edit, job, run, typed } from "../state.js";
import { html } from "../view.js";

const ABSENCES = [["", "are an error"], ["left", "have left"]];

function measure(by) {
  edit("measure", { by });
  const body = formOf(typed("measure"));
  run("measure", (how) => callJson("campaign/result", { ...how, body }), { keep: true });
}

export function Measure() {
  const { result, error, waiting } = job("measure");
  const { values, box, file, more } = controlsOf("measure", { error, onEdit: () => drop("measure") });
  return html`
    <${Card} title="The campaign's files">
      <${Form} onSubmit=${() => measure("")}>
        <div class="columns">${file("plan", "The plan, with both groups")} ${file("file", "A later table of who has left")}</div>
        ${more("How to read the outcomes", ["absent_means", "target", "positive", ...READING], [
          box("absent_means", { choices: ABSENCES }), box("target"), box("positive"), readingBoxes(box),
        ])}
        <${Actions} jobs=${["measure"]}><${Action} name="measure">Measure<//><//>
      <//>
    <//>
    ${result && html`
      <${Card} title="Result"><div class="stack" aria-busy=${Boolean(waiting)}><${Result} result=${result} by=${values.by} onBy=${measure} /></div><//>`}`;
}
