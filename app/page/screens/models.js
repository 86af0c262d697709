// The store's versions: how each did in testing, and how it is doing in use.

import { useRead } from "../api.js";
import { fixed, percent, whole } from "../numbers.js";
import { Badge, Card, Empty, Loaded, ReportLink, Table } from "../parts/blocks.js";
import { Lines } from "../parts/charts.js";
import { mayRead, refresh, state } from "../state.js";
import { html } from "../view.js";
import { labelOf } from "../words.js";

const auc = (value, interval) => value && html`${fixed(3)(value)} <span class="soft">(${interval.map(fixed(3)).join(" to ")})</span>`;
const moment = (time) => time.slice(0, 16).replace("T", " ");
const ofVersion = (inUse, name) => inUse?.versions.findLast((one) => one.model_version === name);
const ofActive = (inUse) => ofVersion(inUse, state.model.model_version);

function Verdict({ of }) {
  const [tone, word] = { true: ["bad", "decayed"], false: ["good", "holding"] }[of?.decayed] ?? ["", "not yet judged"];
  return html`<${Badge} tone=${tone}>${word}<//>`;
}

export function Models() {
  const versions = useRead("versions", "models");
  const { model_version, provenance, metrics, baselines, backtest, period } = state.model;
  const rows = Object.entries({ [backtest ? "the backtest's model" : "this model"]: metrics, ...baselines }).map(([name, one]) => [
    name, auc(one.auc, one.auc_interval), percent(one.leavers_in_riskiest_tenth), percent(one.accuracy),
  ]);
  return html`
    <${Card} title="In service: ${model_version}" aside=${html`<${ReportLink} of="models" name=${model_version}>Full report<//>`}>
      <p>
        Trained on ${provenance.file} on ${provenance.trained_at.slice(0, 10)}${backtest
          ? `, on all cut-offs from ${period.first} to ${period.last}. The figures below are not its own. They are of a backtest:
            a model built in the same way from the cut-offs up to ${backtest.last} only, and judged on ${whole(metrics.rows)} later rows.`
          : `, and judged on ${whole(metrics.rows)} held-out customers.`}
      </p>
      <${Table} label="Held-out figures" head=${["Model", "AUC (95% interval)", "Leavers in the riskiest tenth", "Accuracy"]} rows=${rows} />
    <//>
    <${Loaded} job=${versions}>
      ${(found) => html`
        <${InUse} inUse=${found.in_use} />
        <${Backtest} cutOffs=${found.versions.find((one) => one.model_version === model_version)?.cut_offs ?? []} />
        <${Versions} ...${found} />`}
    <//>
    <${Card} title="Drift" aside=${html`<button class="quiet" onClick=${refresh}>Check again</button>`}>
      ${mayRead() && html`<${Drift} of="drift/journal" inFull />`}
      <${Drift} of="drift" inFull />
    <//>`;
}

export function InUseLine({ inUse }) {
  const found = ofActive(inUse);
  const unjudged = state.session.journal === "absent"
    ? "Judging it in use needs a journal, which whoever runs the service makes with “churn journal init”."
    : "It can be judged once the journal has its scores, and the outcomes of a whole horizon.";
  return html`<p><${Verdict} of=${found} /> ${found ? `Version ${found.model_version} ${found.verdict}.` : unjudged}</p>`;
}

const DRIFTS = { stable: ["good", "no drift"], drift: ["warn", "drift"], "too few rows": ["", "too few to judge"] };
const SEEN = { drift: "records sent to the service in the last 24 hours", "drift/journal": "of the latest scores in the journal" };

export function Drift({ of, inFull }) {
  return html`
    <${Loaded} job=${useRead(of, of)}>
      ${(drift) => html`
        <p><${Badge} tone=${DRIFTS[drift.status][0]}>${DRIFTS[drift.status][1]}<//> Compared with training: ${whole(drift.rows)} ${SEEN[of]}.</p>
        ${inFull && html`<${Moved} drift=${drift} />`}`}
    <//>`;
}

function Moved({ drift }) {
  const moved = drift.fields.filter((shift) => drift.status === "drift" && shift.status !== "stable");
  const rows = moved.map((shift) => [labelOf(state.model, shift.field), shift.status, shift.detail, fixed(3)(shift.psi)]);
  return rows.length > 0 && html`<${Table} label="Fields that have moved" head=${["Field", "Status", "What changed", "PSI"]} rows=${rows} texts=${[1, 2]} />`;
}

function InUse({ inUse }) {
  const months = ofActive(inUse)?.months ?? [];
  const line = (key) => months.map((one) => [`${one.month}-01`, one[key]]);
  const rows = months.map((one) => [one.month, percent(one.predicted), percent(one.actual), auc(one.auc, one.auc_interval) ?? "–"]);
  return html`
    <${Card} title="Accuracy in use">
      <${InUseLine} inUse=${inUse} />
      ${months.length > 0 && html`
        <div class="columns">
          <div><${Lines} isTime label="Predicted and actual churn by month" lines=${{ predicted: line("predicted"), actual: line("actual") }} /></div>
          <${Table} label="Accuracy by month" head=${["Month", "Predicted", "Actual", "AUC (95% interval)"]} rows=${rows} />
        </div>`}
    <//>`;
}

function Backtest({ cutOffs }) {
  const rows = cutOffs.map(({ day, rows, leavers, predicted, rankings }) => {
    const [ours] = Object.values(rankings);
    return [day ?? "all", whole(rows), percent(predicted), percent(leavers / rows), ours ? auc(ours.auc, ours.auc_interval) : "–"];
  });
  return html`
    <${Card} title="Backtest">
      ${rows.length
        ? html`<${Table} label="The backtest" head=${["Cut-off", "Rows", "Predicted", "Actual", "AUC (95% interval)"]} rows=${rows} />`
        : html`<${Empty}>This version has none. A backtest needs training rows with dates.<//>`}
    <//>`;
}

const noted = (cell, note) => html`${cell}${note && html`<p class="soft">${note}</p>`}`;

function cellsOf({ model_version: name, trained_at, file, period, metrics, cut_offs }, inUse) {
  const days = cut_offs.flatMap((one) => one.day ?? []);
  const used = ofVersion(inUse, name);
  const last = used?.months.findLast((one) => one.auc);
  return [
    noted(file, period && `${period.first} to ${period.last}`),
    moment(trained_at),
    noted(auc(metrics.auc, metrics.auc_interval), days.length > 0 && `${days[0]} to ${days.at(-1)}`),
    noted(html`<${Verdict} of=${used} />`, last && `AUC ${fixed(3)(last.auc)} in ${last.month}`),
    html`<${ReportLink} of="models" name=${name}>Report<span class="unseen"> of ${name}</span><//>`,
  ];
}

function Versions({ versions, activations, in_use }) {
  const rows = versions.toReversed().map((one) => [
    html`${one.model_version} ${one.model_version === state.model.model_version && html`<${Badge} tone="good">in service<//>`}`,
    ...(one.metrics ? cellsOf(one, in_use) : [html`<${Badge} tone="bad">damaged<//>`, "", "", "", ""]),
  ]);
  const changes = activations.toReversed().map((one) => [
    moment(one.at), one.version, one.by, [one.rollback && "rollback", one.reason].filter(Boolean).join(": "),
  ]);
  return html`
    <${Card} title="Versions">
      <${Table} label="The versions" head=${["Version", "Trained on", "When (UTC)", "Held-out AUC (95% interval)", "In use", "Report"]} rows=${rows} texts=${[1, 4]} />
      ${rows.length > 1 && html`
        <p class="soft">Each AUC is of that version's own period and customers, so a higher one does not show that a version would do better today.</p>`}
      ${changes.length > 0 && html`
        <h3>Activations</h3>
        <${Table} label="The activations" head=${["When (UTC)", "Version", "By", "Why"]} rows=${changes} texts=${[1, 2, 3]} />`}
    <//>`;
}
