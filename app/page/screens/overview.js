// The first screen: how many current customers are at risk, and the campaigns under way.

import { useRead, withQuery } from "../api.js";
import { percent, short, whole } from "../numbers.js";
import { Badge, Card, Empty, Loaded, Stat, Version, Warning } from "../parts/blocks.js";
import { Histogram, Lines } from "../parts/charts.js";
import { valueField, ValueMenu } from "../parts/value.js";
import { state } from "../state.js";
import { html } from "../view.js";
import { labelOf } from "../words.js";
import { CampaignTable } from "./campaigns.js";
import { Drift, InUseLine } from "./models.js";

export function Overview() {
  const overview = useRead("overview", withQuery("overview", { value: valueField() }), { keep: true });
  return html`
    <${Loaded} job=${overview}>
      ${(found) => html`
        <${Warning} text=${found.notices[0]} />
        ${found.customers ? html`<${AtRisk} found=${found} />` : html`
          <${Card}><${Empty}>The journal has no scores yet. <a href="#file">Score a file</a> and record it.<//><//>`}
        <div class="columns">
          <${Card} title="Running campaigns" aside=${html`<a href="#campaigns/plan">Plan one</a>`}>
            ${found.campaigns.length ? html`<${CampaignTable} campaigns=${found.campaigns} brief />` : html`<${Empty}>None is running.<//>`}
          <//>
          <${Trust} />
        </div>`}
    <//>`;
}

function AtRisk({ found }) {
  const { model } = state;
  const days = Math.floor((Date.now() - Date.parse(found.since)) / 86_400_000);
  const hasValue = found.value_at_risk !== undefined;
  const versions = Object.entries(found.versions);
  const others = found.customers - (found.versions[model.model_version] ?? 0);
  const blanks = found.blank_values ? `; blank for ${whole(found.blank_values)} of the customers, who add nothing` : "";
  return html`
    <${Card} title="The latest scores"
      aside=${html`<${Version} name=${versions.map(([name, count]) => (versions[1] ? `${name} (${whole(count)})` : name)).join(", ")} />`}>
      ${others > 0 && html`
        <p class="notice">
          Version ${model.model_version} is in service, but ${others < found.customers ? `${whole(others)} of these` : "these"} scores
          are not from it. Score the customers again to see its figures. The verdict below is on ${model.model_version}.
        </p>`}
      <dl class="stats">
        <${Stat} label="Customers" value=${whole(found.customers)}
          note=${html`scored from <time>${found.since}</time> on ${days > 45 && html`<${Badge} tone="warn">${days} days ago<//>`}`} />
        <${Stat} label="Expected to leave" value=${whole(found.expected_leavers)}
          note="${percent(found.expected_leavers / found.customers)}${model.horizon ? `, within ${model.horizon}` : ""}" />
        <${Stat} label="Above the threshold" value=${html`<a href="#customers?least=${model.threshold}">${whole(found.flagged)}</a>`}
          note=${hasValue && `with a value of ${short(found.value_flagged)}`} />
        <${Stat} label="Value expected to leave" value=${hasValue ? short(found.value_at_risk) : "–"}
          note=${valueField() ? `probability × ${labelOf(model, valueField())}${blanks}` : "choose a field below"} />
      </dl>
      <div class="fields"><${ValueMenu} /></div>
    <//>
    <div class="columns">
      <${Card} title="Mean probability of leaving">
        ${found.trend.length > 1
          ? html`<${Lines} isTime label="The mean probability at each full scoring"
              lines=${{ mean: found.trend.map((run) => [run.as_of, run.mean_probability]) }} />`
          : html`<${Empty}>A trend shows once all customers have been scored on two days.<//>`}
      <//>
      <${Card} title="Customers by probability"><${Histogram} counts=${found.histogram} threshold=${model.threshold} /><//>
    </div>`;
}

function Trust() {
  const versions = useRead("versions", "models");
  return html`
    <${Card} title="Can the model be trusted?" aside=${html`<a href="#models">Details</a>`}>
      <${Loaded} job=${versions}>${(found) => html`<${InUseLine} inUse=${found.in_use} />`}<//>
      <${Drift} of="drift/journal" />
    <//>`;
}
