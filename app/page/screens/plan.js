// The terms of a campaign, and the plans that have been tried.

import { callJson, formOf, useRead } from "../api.js";
import { plain, readAmount, readPercent, whole } from "../numbers.js";
import { Card, NeedsJournal, Table } from "../parts/blocks.js";
import { Action, Actions, controlsOf, Form, picked, READING, readingBoxes } from "../parts/forms.js";
import { amounts } from "../parts/value.js";
import { drop, edit, job, mayRead, run, state, typed } from "../state.js";
import { html } from "../view.js";
import { Planned, PLANNED_JOBS } from "./planned.js";

const SOURCES = [["journal", "the latest scores"], ["file", "a file"]];
const SKIPPING = ["skip", "skip_encoding", "allow_unmatched_skip", "ignore_drift"];
const OF_A_FILE = ["target", "positive", ...READING];

// Whatever starts like a number is an amount, so that `60k` is not looked for as a column.
const readValue = (text = "") => (/^\s*[^\p{L}_]*(\d|$)/u.test(text) ? readAmount(text) : { value: text.trim() });

function termsOf(values) {
  return {
    budget: readAmount(values.budget),
    cost: readAmount(values.cost),
    value: readValue(values.value),
    ...(!values.effects && { save_rate: readPercent(values.save_rate, 1, 100) }),
    control: readPercent(values.control, 0, 90),
    explore: readPercent(values.explore, 0, 100),
  };
}

/** With a journal, a plan needs its opt-outs, and so a key that may read it. */
export const Plan = () => (state.session.journal === "absent" ? html`<${Terms} />` : html`<${NeedsJournal}><${Terms} /><//>`);

function Terms() {
  const learned = useRead("effects", "effects").result?.effects ?? [];
  const { result, error } = job("plan");
  // What is shown must be what would be downloaded.
  const onEdit = () => drop("plan", ...PLANNED_JOBS);
  const defaults = { source: mayRead() ? "journal" : "file", control: "10", explore: "0" };
  const { values, box, tick, file, more } = controlsOf("plan", { defaults, onEdit, error });
  const isFile = values.source === "file" || !mayRead();
  const terms = termsOf(values);
  const term = (name, rest) => box(name, { ...rest, problem: values[name] || values.submitted ? terms[name].problem : undefined });

  function submit() {
    edit("plan", { submitted: true });
    if (Object.values(terms).some((one) => one.problem)) return;
    const sent = {
      ...picked(values, ["effects", ...SKIPPING, ...(isFile ? ["file", ...OF_A_FILE] : ["source"])]),
      ...Object.fromEntries(Object.entries(terms).map(([name, { value }]) => [name, value])),
    };
    const body = formOf({ ...sent, format: "json" });
    const work = async (how) => ({ ...(await callJson("campaign/plan", { ...how, body })), sent });
    drop(...PLANNED_JOBS);
    run("plan", work, { then: remember });
  }

  const bases = [["", "keeps one share of leavers"], ...learned.map(({ name }) => [name, `as learned in ${name}`])];
  return html`
    <${Card} title="Terms">
      <${Form} onSubmit=${submit}>
        ${mayRead() && html`<div class="fields">${box("source", { label: "Choose from", choices: SOURCES })}</div>`}
        ${isFile && file("file", "A table of customers")}
        <div class="fields">
          ${term("budget")} ${term("cost")}
          ${term("value", { hint: "An amount, or a column's name.", list: "amounts" })}
          ${learned.length > 0 && box("effects", { choices: bases, wide: true })}
          ${!values.effects && term("save_rate", { hint: "Of those who would leave, the share that a call keeps." })}
          ${term("control", { hint: "Held back, to measure the calls. It costs nothing." })}
          ${term("explore", { hint: "Calls at random, to learn from." })}
        </div>
        <datalist id="amounts">${amounts().map(({ name, sentence }) => html`<option value=${name}>${sentence}</option>`)}</datalist>
        ${more("Whom to skip", SKIPPING.slice(0, 3), html`${file("skip", "A list of ids not to call")} ${box("skip_encoding")} ${tick("allow_unmatched_skip")}`)}
        ${more("How to read the customers", [...OF_A_FILE, "ignore_drift"], html`
          ${isFile && [box("target"), box("positive"), readingBoxes(box)]} ${tick("ignore_drift")}`)}
        <${Actions} jobs=${["plan"]}><${Action} name="plan">Show the plan<//><//>
      <//>
    <//>
    ${result && html`<${Planned} plan=${result} />`}
    <${Tried} shown=${result} />`;
}

function remember(plan) {
  const isOther = ({ sent, plan_id }) => plan_id !== plan.plan_id || JSON.stringify(sent) !== JSON.stringify(plan.sent);
  const others = (typed("tried").plans ?? []).filter((one) => one.sent.file === plan.sent.file && isOther(one));
  edit("tried", { plans: [...others.slice(-7), plan] });
}

function Tried({ shown }) {
  const { plans = [] } = typed("tried");
  if (plans.length < (shown ? 2 : 1)) return null;
  const rows = plans.map((plan) => [
    `${whole(plan.sent.budget)}${plan === shown ? " (shown)" : ""}`,
    plain(plan.sent.cost),
    plain(plan.sent.value),
    whole(plan.calls),
    whole(plan.control),
    whole(plan.expected_gain),
    whole(plan.expected_gain / plan.calls),
    plan.effects?.name ?? `save rate ${plain(100 * plan.save_rate)}%`,
    whole(plan.explored?.calls ?? 0),
    html`${plan.sent.file?.name ?? "the latest scores"}<p class="soft">as of ${plan.as_of}</p>`,
    plan.model_version,
  ]);
  const head = ["Budget", "Cost", "Value", "Calls", "Held back", "Expected gain", "For each call", "Basis", "Exploring", "Chosen from", "Version"];
  return html`<${Card} title="Plans tried"><${Table} label="The plans tried" head=${head} rows=${rows} texts=${[7, 9, 10]} /><//>`;
}
