// One plan: what it comes to, its groups, its files, and starting it.

import { call, callJson, download, formOf } from "../api.js";
import { percent, points, span, whole } from "../numbers.js";
import { Badge, Card, Sentences, Stat, Table, Version, Warning } from "../parts/blocks.js";
import { Interval, Lines } from "../parts/charts.js";
import { Action, Actions, controlsOf, Form, picked } from "../parts/forms.js";
import { link } from "../route.js";
import { drop, edit, job, mayWrite, run, state } from "../state.js";
import { html } from "../view.js";

export const PLANNED_JOBS = ["plan-file", "calls-file", "refused-file", "start"];
const WARNINGS = ["stale_data", "model_decayed"];

/** The same terms and version again. The service refuses if they no longer give this plan. */
const fileOf = ({ sent, model_version, plan_id }, more) => (how) =>
  call("campaign/plan", { ...how, body: formOf({ ...sent, model_version, plan_id, ...more }) });

export function Planned({ plan }) {
  const saver = (part, words, kind) => html`
    <${Action} name="${part}-file" kind=${kind} onClick=${() => download(`${part}-file`, `${part}.xlsx`, fileOf(plan, { part }))}>${words}<//>`;
  const warnings = plan.notices.filter(({ code }) => WARNINGS.includes(code));
  // The groups' shares have a card of their own.
  const findings = plan.notices.filter(({ code }) => code !== "group_shares" && !WARNINGS.includes(code));
  const isOutdated = plan.model_version !== state.model.model_version;
  return html`
    <${Card} title="The plan, from data as of ${plan.as_of}" aside=${html`<${Version} name=${plan.model_version} />`}>
      ${isOutdated && html`<p class="notice">Version ${state.model.model_version} is now in service. Show the plan again to use it.</p>`}
      ${warnings.map((text) => html`<${Warning} text=${text} />`)}
      <dl class="stats">
        <${Stat} label="Calls" value=${whole(plan.calls)} note="for ${whole(plan.cost)}" />
        <${Stat} label="Held back" value=${whole(plan.control)} />
        <${Stat} label="Expected gain" value=${whole(plan.expected_gain)} note="after the calls' cost" />
        <${Stat} label="Worth a call" value=${whole(plan.worth_a_call)} note="of ${whole(plan.customers)} customers" />
      </dl>
      <div class="columns">
        <div class="stack">
          <h3>Expected gain against the budget</h3>
          <${Lines} label="Expected gain against the budget" mark=${[plan.cost, plan.expected_gain]}
            lines=${{ gain: plan.curve.map((point) => [point.calls * plan.sent.cost, point.gain]) }} />
        </div>
        <div id="plan-summary"><${Sentences} items=${findings} /></div>
      </div>
      ${plan.refused > 0 && html`
        <h3>${whole(plan.refused)} refused${plan.refused > 5 && ", of which the first five"}</h3>
        <ul class="sentences">${plan.refusals.slice(0, 5).map((one) => html`<li>${one}</li>`)}</ul>
        <${Actions} jobs=${["refused-file"]}>${saver("refused", "Download the refused rows", "quiet")}<//>`}
    <//>
    ${plan.groups.length > 0 && html`<${Card} title="Who is on the list">${plan.groups.map((one) => html`<${Parity} parity=${one} />`)}<//>`}
    ${mayWrite() ? html`<${Start} plan=${plan} keep=${saver("plan", "Download the plan", "quiet")} />` : html`
      <${Card} title="Take it away">
        <p>
          The plan holds both groups: keep it, to measure the campaign.
          ${state.session.journal === "absent"
            ? " The call list holds no control customer."
            : " It is no call list. That comes once someone with a write key has started the plan."}
        </p>
        <${Actions} jobs=${["plan-file", "calls-file"]}>
          ${saver("plan", "Download the plan")} ${state.session.journal === "absent" && saver("calls", "Download the call list", "quiet")}
        <//>
      <//>`}`;
}

function Parity({ parity: { field, shares, gap } }) {
  const all = shares.map((one) => one.chosen);
  const rows = shares.map(({ group, customers, chosen }) => [
    group, whole(customers), percent(chosen.value), span(chosen, percent), html`<${Interval} of=${chosen} all=${all} />`,
  ]);
  return html`
    <h3>By ${field} <${Badge} tone=${gap.low > 0 ? "warn" : ""}>gap of ${points(gap.value)} points, ${gap.low > 0 ? "beyond" : "within"} chance<//></h3>
    <div class="even"><${Table} label="On the list, by ${field}" rows=${rows}
      head=${["Group", "Customers", "On the list", "95% interval", html`<span class="unseen">Chart</span>`]} /></div>`;
}

function Start({ plan, keep }) {
  const { error } = job("start");
  const { values, box, tick } = controlsOf("start", { error });
  async function work(how) {
    const file = await fileOf(plan, { format: "csv", reasons: 0 })(how);
    return callJson("campaigns", { body: formOf({ file, ...picked(values, ["name", "on", "horizon", "drop_barred"]) }) });
  }
  return html`
    <${Card} title="Start it">
      <${Form} onSubmit=${() => run("start", work, { then: showStarted })}>
        <p>Starting records both groups in the journal, and keeps later plans away from them. Then you get the call list.</p>
        <div class="fields"><${StartBoxes} box=${box} /></div>
        ${error?.fields?.some(({ field }) => field === "drop_barred") && tick("drop_barred")}
        <${Actions} jobs=${["start", "plan-file"]}><${Action} name="start">Start the campaign<//> ${keep}<//>
      <//>
    <//>`;
}

export const StartBoxes = ({ box }) => html`
  ${box("name", { hint: "By default, its first day." })} ${box("on", { type: "date", hint: "By default, today." })}
  ${!state.model.horizon && box("horizon", { hint: "Required: how long until it is measured, such as “90 days”." })}`;

export function showStarted({ name }) {
  drop("plan");
  edit("start", { name: "", on: "", drop_barred: false, file: undefined });
  location.hash = link("campaign", name);
}
