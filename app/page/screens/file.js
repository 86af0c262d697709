// Scoring a file: its summary, its download, and recording its scores.

import { call, callJson, download, formOf } from "../api.js";
import { chance, whole } from "../numbers.js";
import { Card, Problem, Sentences, Stat, Table, Version } from "../parts/blocks.js";
import { Histogram } from "../parts/charts.js";
import { Action, Actions, controlsOf, Form, picked, READING, readingBoxes } from "../parts/forms.js";
import { drop, edit, job, mayWrite, run, state, typed } from "../state.js";
import { html } from "../view.js";

function score() {
  const sent = picked(typed("file"), ["file", ...READING]);
  drop("scoring", "scores", "record");
  const work = async (how) => ({ ...(await callJson("predict/summary", { ...how, body: formOf({ ...sent, what_if: true }) })), sent });
  if (sent.file) run("scoring", work);
}

export function ScoreFile() {
  const { result, error, waiting, progress } = job("scoring");
  const onEdit = (name) => (name === "file" ? score() : waiting && drop("scoring"));
  const { values, box, file, more } = controlsOf("file", { onEdit, error });
  return html`
    <${Card}>
      <${Form} onSubmit=${score}>
        ${file("file", "A table of customers")}
        ${more("How to read it", READING, html`
          ${readingBoxes(box)} ${values.file && html`<div class="actions"><button class="quiet">Read it again</button></div>`}`)}
      <//>
      ${waiting && html`<progress aria-label="Scoring" ...${progress < 1 && { value: progress }} key=${progress < 1}></progress>`}
      <${Problem} error=${error} />
    <//>
    ${result && html`<${Scored} found=${result} />`}`;
}

function recordingOf({ has_ids }) {
  const { result } = job("record");
  if (result) return `${result}.`;
  if (!has_ids) return "To be recorded in the journal, scores need ids: name their column under “How to read it”.";
  if (!mayWrite()) return "Scoring here records nothing. Recording in the journal takes a write key.";
  const column = state.model.period?.column;
  const day = column ? `dated by the column ${column}, or as of today if there is none` : "as of today, however old the export is";
  return `Scoring here records nothing. If you record the scores, they are ${day}.`;
}

function Scored({ found }) {
  const { model_version, refused, refusals, sent } = found;
  const save = (format) => () => {
    // The same file and version, whatever has changed since. Without a journal, the first download
    // counts towards drift. With one, recording does.
    const what_if = state.session.journal !== "absent" || typed("file").counted === sent;
    const body = formOf({ ...sent, format, model_version, what_if });
    download("scores", `scores.${format}`, (how) => call("predict/file", { ...how, body }), () => edit("file", { counted: sent }));
  };
  const record = () =>
    run("record", (how) => call("predict/file", { ...how, body: formOf({ ...sent, format: "parquet" }), header: "X-Recorded" }));
  const isInService = model_version === state.model.model_version;
  const mayRecord = mayWrite() && isInService && found.has_ids && !job("record").result;
  function plan() {
    edit("plan", { ...sent, source: "file" });
    drop("plan");
    location.hash = "#campaigns/plan";
  }
  return html`
    <${Card} title=${sent.file.name} aside=${html`<${Version} name=${model_version} />`}>
      ${!isInService && html`
        <p class="notice">Version ${state.model.model_version} is now in service. <button class="quiet" onClick=${score}>Score again</button></p>`}
      <dl class="stats" id="counts">
        <${Stat} label="Scored" value=${whole(found.scored)} />
        <${Stat} label="Above the threshold" value=${whole(found.flagged)} />
        <${Stat} label="With a warning" value=${whole(found.warned)} />
        <${Stat} label="Refused" value=${whole(refused)} tone=${refused ? "bad" : ""} />
      </dl>
      <${Sentences} items=${found.notices} />
      <${Actions} jobs=${["scores", "record"]}>
        <${Action} name="scores" onClick=${save("xlsx")}>Download the scores<//>
        <${Action} name="scores" kind="quiet" onClick=${save("csv")}>As CSV<//>
        <button class="quiet" onClick=${plan}>Plan a campaign from it</button>
        ${mayRecord && html`<${Action} name="record" kind="quiet" onClick=${record}>Record in the journal<//>`}
      <//>
      ${state.session.journal !== "absent" && html`<p class="soft" role="status">${recordingOf(found)}</p>`}
    <//>
    ${found.scored > 0 && html`
      <div class="columns">
        <${Card} title="Customers by probability"><${Histogram} counts=${found.histogram} threshold=${found.threshold} /><//>
        <${Card} title="The riskiest">
          <div class="short"><${Table} label="The riskiest customers" head=${["Customer", "Probability"]}
            rows=${found.riskiest.map((one) => [one.customer_id, chance(one.churn_probability)])} /></div>
        <//>
      </div>`}
    ${refused > 0 && html`
      <${Card} title=${refused > refusals.length ? `The first ${refusals.length} refused rows` : "Refused rows"}>
        <ul class="sentences" id="refused">${refusals.map((one) => html`<li>${one}</li>`)}</ul>
        <p class="soft">The download gives each refused row its id and its reason.</p>
      <//>`}`;
}
