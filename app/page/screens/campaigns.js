// The journal's campaigns: all of them, and one by one.

import { call, download, useRead, withQuery } from "../api.js";
import { whole } from "../numbers.js";
import { Badge, Card, Empty, Loaded, Sentences, Stat, Table, Version } from "../parts/blocks.js";
import { Action, Actions } from "../parts/forms.js";
import { Result } from "../parts/result.js";
import { ask, link } from "../route.js";
import { drop, job, mayWrite, run } from "../state.js";
import { html, useEffect } from "../view.js";
import { sentence, worded } from "../words.js";

const TONES = { scheduled: "", running: "info", "awaiting outcomes": "warn", finished: "good" };
const Status = ({ of }) => html`<${Badge} tone=${TONES[of.status]}>${of.status}<//>`;

export function CampaignTable({ campaigns, brief }) {
  const cut = (cells) => cells.slice(0, brief ? 3 : undefined);
  const rows = campaigns.toReversed().map((one) => cut([
    html`<a href=${link("campaign", one.name)}>${one.name}</a>`,
    html`<${Status} of=${one} />`,
    one.ends,
    whole(one.calls),
    whole(one.control),
    whole(one.cost),
    one.model_version,
  ]));
  const head = cut(["Campaign", "Status", "Ends", "Calls", "Held back", "Cost", "Version"]);
  return html`<${Table} label="The campaigns" head=${head} rows=${rows} texts=${[1, 6]} />`;
}

export function Campaigns({ asked }) {
  return html`
    <${Loaded} job=${useRead("campaigns", "campaigns")}>
      ${({ campaigns }) => html`
        <${Card}>
          ${campaigns.length ? html`<${CampaignTable} campaigns=${campaigns} />` : html`
            <${Empty}>No campaign has been started. <a href="#campaigns/plan">Plan the first.</a><//>`}
        <//>
        ${campaigns.some((one) => one.status === "finished") && html`<${Measured} title="All finished campaigns together" by=${asked.by} />`}`}
    <//>`;
}

function Measured({ title, campaign, by }) {
  const result = useRead("result", withQuery("campaigns/result", { campaign, by }), { keep: true });
  return html`
    <${Card} title=${title}>
      <${Loaded} job=${result}>${(found) => html`<${Result} result=${found} by=${by} onBy=${(by) => ask({ by })} />`}<//>
    <//>`;
}

export function Campaign({ name, asked }) {
  useEffect(() => () => drop("calls", "cancel", "start"), [name]);
  return html`
    <${Loaded} job=${useRead("campaigns", "campaigns")}>
      ${({ campaigns }) => {
        const found = campaigns.find((one) => one.name === name);
        if (!found) return html`<${Card}><${Empty}>The journal has no such campaign.<//><//>`;
        return html`
          <${About} campaign=${found} />
          ${found.status === "finished" ? html`<${Measured} key=${name} title="Result" campaign=${name} by=${asked.by} />` : html`
            <${Card} title="Result">
              <p>${sentence(`It cannot be measured yet: ${worded(found.notices[0])}`)}</p>
              ${found.status === "awaiting outcomes" && mayWrite() && html`<p><a href="#campaigns/outcomes">Add the outcomes</a></p>`}
            <//>`}`;
      }}
    <//>`;
}

function About({ campaign }) {
  const named = { campaign: campaign.name };
  const calls = () => download("calls", `calls-${campaign.name}.xlsx`, (how) => call(withQuery("campaigns/calls", named), how));
  const remove = (how) => call(withQuery("campaigns", { ...named, no_calls_made: true }), { ...how, method: "DELETE" });
  const cancel = () =>
    confirm("Cancel it only if no one on it has been called. Its groups, and any result, are deleted for good.") &&
    run("cancel", remove, { then: () => (location.hash = "#campaigns") });
  const hasList = ["scheduled", "running"].includes(campaign.status);
  const listed = useRead("listed", hasList && withQuery("campaigns/calls", { ...named, format: "json" })).result;
  return html`
    <${Card} title=${html`${campaign.started} to ${campaign.ends} <${Status} of=${campaign} />`} aside=${html`<${Version} name=${campaign.model_version} />`}>
      <dl class="stats">
        <${Stat} label="To be called" value=${whole(campaign.calls)} />
        ${listed && html`<${Stat} label="On the call list today" value=${whole(listed.calls)} />`}
        <${Stat} label="Held back" value=${whole(campaign.control)} />
        <${Stat} label="Cost" value=${whole(campaign.cost)} />
      </dl>
      <${Sentences} items=${job("start").result?.notices ?? []} />
      <${Actions} jobs=${["calls", "cancel"]}>
        ${hasList && html`<${Action} name="calls" onClick=${calls}>Download the call list<//>`}
        ${mayWrite() && html`<${Action} name="cancel" kind="danger" onClick=${cancel}>Cancel the campaign<//>`}
      <//>
      ${hasList && html`<p class="soft">The call list holds no control customer, and no one who has opted out or left since the start.</p>`}
    <//>`;
}
