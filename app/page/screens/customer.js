// One customer of the journal.

import { call, callJson, useRead } from "../api.js";
import { chance } from "../numbers.js";
import { Card, Empty, Loaded, Sentences, Stat, Table, Warning } from "../parts/blocks.js";
import { Lines } from "../parts/charts.js";
import { Action, Actions } from "../parts/forms.js";
import { MOST_REASONS, Reasons } from "../parts/reasons.js";
import { link } from "../route.js";
import { drop, edit, job, mayWrite, refresh, run } from "../state.js";
import { html, useEffect } from "../view.js";

export function Customer({ id }) {
  const path = encodeURIComponent(id);
  const customer = useRead("customer", `customers/${path}?reasons=${MOST_REASONS}&earlier=400`);
  useEffect(() => () => drop("erase", "opt"), [id]);
  const erased = job("erase").result;
  if (erased) {
    const left = `An erasure cannot reach: ${erased.not_reached.join("; ")}`;
    return html`
      <${Card} title="Erased">
        ${erased.warnings.map((text) => html`<${Warning} text=${text} />`)}
        <${Sentences} items=${["This id will not be recorded or planned for again", left]} />
      <//>`;
  }
  if (customer.error?.status === 404) return html`<${NotFound} id=${id} />`;
  return html`
    <${Loaded} job=${customer}>
      ${(found) => html`
        ${found.latest ? html`<${Score} latest=${found.latest} earlier=${found.earlier} outcomes=${found.outcomes} />` : html`
          <${Card}><${Empty}>The journal has no score for this customer.<//><${Sentences} items=${found.outcomes.map(fate)} /><//>`}
        <div class="columns">
          <${Card} title="Campaigns"><${Places} places=${found.campaigns} /><//>
          <${Wishes} id=${id} path=${path} optedOut=${found.opted_out_on} />
        </div>`}
    <//>`;
}

const NotFound = ({ id }) => html`
  <${Card} title="No customer has exactly the id “${id}”">
    <p class="notice">This does not show that the journal holds nothing of the person.</p>
    <p>
      The lookup needs the whole id, exactly as the exports have it, with its leading zeros and its case.
      Check the id before you close a request for access or erasure.
    </p>
  <//>`;

const fate = ({ left_on, left_by, back_on }) =>
  `Left ${left_on ? `on ${left_on}` : `by ${left_by}`}${back_on ? `, and was back on ${back_on}` : ""}`;

function Score({ latest, earlier, outcomes }) {
  const scores = [latest, ...earlier].reverse().map((one) => [one.as_of, one.churn_probability]);
  const last = outcomes.at(-1);
  return html`
    <div class="columns">
      <${Card} title="Probability of leaving">
        <dl class="stats">
          <${Stat} label="Latest" value=${chance(latest.churn_probability)} tone=${latest.churn ? "bad" : ""}
            note="as of ${latest.as_of}, by version ${latest.model_version}" />
          ${last && !last.back_on && html`<${Stat} label="Outcome" value="Has left" tone="bad" />`}
        </dl>
        ${scores.length > 1 && html`<${Lines} isTime label="The score over time" lines=${{ score: scores }} />`}
        <${Sentences} items=${[...outcomes.map(fate), ...latest.warnings]} />
      <//>
      <${Card} title="Why">
        ${latest.reasons
          ? html`<${Reasons} score=${latest} fields=${latest.fields} describe=${(reason) => reason.words} />`
          : html`<${Empty}>There are no reasons for this score.<//>`}
      <//>
    </div>`;
}

function Places({ places }) {
  if (!places.length) return html`<${Empty}>This customer has been in no campaign.<//>`;
  const rows = places.map(({ name, group, started, ends }) => [
    html`<a href=${link("campaign", name)}>${name}</a>`,
    group === "control" ? "held back" : "to be called",
    started,
    ends,
  ]);
  return html`<${Table} label="The customer's campaigns" head=${["Campaign", "Group", "From", "To"]} rows=${rows} texts=${[1]} />`;
}

/** Results that are open on other screens may show the customer. */
function afterErasure() {
  drop("scoring", "scores", "record", "plan");
  edit("file", { file: undefined });
  document.querySelector("h1").focus();
}

function Wishes({ id, path, optedOut }) {
  const [send, method] = optedOut ? [call, "DELETE"] : [callJson, "PUT"];
  const opt = () => run("opt", (how) => send(`opt-outs/${path}`, { ...how, method }), { then: refresh });
  const lists = (job("opt").result?.notices ?? []).filter(({ code }) => code === "take_off_call_list");
  const erase = () =>
    confirm(`Erase ${id} from the journal? This cannot be undone.`) &&
    run("erase", (how) => callJson(`customers/${path}`, { ...how, method: "DELETE" }), { then: afterErasure });
  return html`
    <${Card} title="Privacy">
      <p>${optedOut ? `Opted out of calls on ${optedOut}. No plan or call list takes this customer.` : "This customer has not opted out of calls."}</p>
      <div role="status" class="stack">${lists.map((text) => html`<${Warning} text=${text} />`)}</div>
      ${mayWrite() && html`
        <${Actions} jobs=${["opt", "erase"]}>
          <${Action} name="opt" kind="quiet" onClick=${opt}>${optedOut ? "Allow calls again" : "Opt out of calls"}<//>
          <${Action} name="erase" kind="danger" onClick=${erase}>Erase this customer<//>
        <//>`}
    <//>`;
}
