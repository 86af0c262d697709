// A made-up customer: a form of the model's fields, scored as it changes and never recorded.

import { callJson, sync } from "../api.js";
import { chance, editable, percent, readNumber } from "../numbers.js";
import { Card, Problem, Version } from "../parts/blocks.js";
import { Box, Form } from "../parts/forms.js";
import { MOST_REASONS, Reasons } from "../parts/reasons.js";
import { drop, edit, job, run, state, typed } from "../state.js";
import { html, useEffect, useLayoutEffect } from "../view.js";

const PAUSE = 150;

export function TryCustomer() {
  const { model } = state;
  // The example fills the form once. A field that a later version adds starts blank.
  useLayoutEffect(() => void (state.forms.customer || edit("customer", exampleOf(model))), []);
  const cells = model.fields.map((field) => [field, read(field, typed("customer")[field.name] ?? "")]);
  const misread = cells.find(([, cell]) => cell.problem);
  const body = JSON.stringify(Object.fromEntries(cells.map(([field, cell]) => [field.name, cell.value])));
  useEffect(() => {
    if (misread || !state.forms.customer) return drop("score");
    const timer = setTimeout(score, PAUSE, body);
    return () => clearTimeout(timer);
  }, [body, Boolean(misread), state.epoch]);

  const { result, waiting, error: failure } = job("score");
  const error = misread ? new Error(`${misread[0].name} ${misread[1].problem}`) : failure;
  const shown = !error && result;
  const isStale = !error && (waiting || result?.body !== body);
  const figure = error ? "–" : isStale ? "…" : chance(shown.churn_probability);
  return html`
    <div class="try">
      <${Card} title="The customer">
        <${Form}>
          <div class="fields">
            ${cells.map(([field, cell]) => html`
              <${Box} key=${field.name} label=${field.name} hint=${field.sentence === field.name ? undefined : field.sentence} choices=${choicesOf(field)}
                value=${typed("customer")[field.name]} onValue=${(text) => edit("customer", { [field.name]: text })}
                problem=${cell.problem ?? error?.fields?.find((one) => one.field === field.name)?.problem}
                warning=${(shown && !isStale && shown.warnings[shown.warned_fields?.indexOf(field.name)]) || undefined} />`)}
          </div>
        <//>
      <//>
      <div class="answer">
        <section class="card score" aria-label="The score" aria-busy=${isStale}>
          <p class="figure"><output id="probability" class=${shown?.churn ? "bad" : ""}>${figure}</output></p>
          <${Problem} error=${error} scroll=${false} />
          ${!error && html`<p id="verdict">${isStale ? "Waiting for the score." : verdictOf(shown, model)}</p>`}
        </section>
        ${shown && html`
          <section class="card" aria-busy=${isStale}>
            <header><h2>Why</h2><${Version} name=${shown.model_version} /></header>
            <${Reasons} score=${shown} fields=${model.fields.length} describe=${(reason) => reason.sentence ?? reason.field} />
          </section>`}
      </div>
    </div>`;
}

function score(body) {
  async function work(how) {
    try {
      const reply = await callJson(`predict?reasons=${MOST_REASONS}&what_if=true`, { ...how, body, quick: true });
      if (reply.model_version !== state.model.model_version) await sync();
      return { ...reply, body };
    } catch (error) {
      if (error.status === 422) await sync(); // Another version may need other fields.
      throw error;
    }
  }
  run("score", work, { keep: true });
}

const read = (field, text) => (field.kind === "number" ? readNumber(text) : { value: text });

function exampleOf({ fields, example }) {
  const text = ({ name, kind }) => (kind === "number" && name in example ? editable(example[name]) : `${example[name] ?? ""}`);
  return Object.fromEntries(fields.map((field) => [field.name, text(field)]));
}

function choicesOf(field) {
  if (field.kind === "number") return undefined;
  const choices = field.values.map((value, at) => [`${value}`, field.kind === "flag" ? ["No", "Yes"][at] : value]);
  if (field.pooled) choices.push(["(rare)", "(another value)"]);
  if (field.may_be_blank) choices.push(["", "(blank)"]);
  // What was chosen under another version stays in view, for the service to judge.
  const held = typed("customer")[field.name] ?? "";
  return choices.some(([value]) => value === held) ? choices : [[held, held || "(choose)"], ...choices];
}

function verdictOf({ churn, threshold }, { horizon }) {
  const side = churn ? "Likely to leave: above" : "Likely to stay: not above";
  return `${side} the threshold of ${percent(threshold)}.${horizon ? ` This is the chance of leaving within ${horizon}.` : ""}`;
}
