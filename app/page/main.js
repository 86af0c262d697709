// The frame round every screen, and which address shows which.

import { adoptKey, sync } from "./api.js";
import { Card, Empty, KeyForm, NeedsJournal } from "./parts/blocks.js";
import { here } from "./route.js";
import { Campaign, Campaigns } from "./screens/campaigns.js";
import { Customer } from "./screens/customer.js";
import { Customers } from "./screens/customers.js";
import { ScoreFile } from "./screens/file.js";
import { Learned } from "./screens/learned.js";
import { Measure } from "./screens/measure.js";
import { Models } from "./screens/models.js";
import { Outcomes } from "./screens/outcomes.js";
import { Overview } from "./screens/overview.js";
import { Plan } from "./screens/plan.js";
import { TryCustomer } from "./screens/try.js";
import { mayRead, mayWrite, onChange, refresh, set, state } from "./state.js";
import { html, render, useEffect, useRef, useState } from "./view.js";

const SYNC_EVERY = 5_000;
const MENU = {
  overview: "Overview",
  customers: "Customers",
  customer: "Try a customer",
  file: "Score a file",
  campaigns: "Campaigns",
  models: "Models",
};
const TABS = { "": "All campaigns", plan: "Plan", outcomes: "Outcomes", learned: "Learned", measure: "Measure from files" };

const journaled = (view) => html`<${NeedsJournal}>${view}<//>`;

function viewOf({ screen, part, asked }) {
  const campaigns = {
    "": journaled(html`<${Campaigns} asked=${asked} />`),
    plan: html`<${Plan} />`,
    outcomes: journaled(html`<${Outcomes} />`),
    learned: html`<${Learned} />`,
    measure: html`<${Measure} />`,
  };
  const views = {
    overview: journaled(html`<${Overview} />`),
    customers: journaled(part ? html`<${Customer} id=${part} />` : html`<${Customers} asked=${asked} />`),
    customer: html`<${TryCustomer} />`,
    file: html`<${ScoreFile} />`,
    campaigns: Object.hasOwn(campaigns, part) && campaigns[part],
    campaign: journaled(html`<${Campaign} name=${part} asked=${asked} />`),
    models: html`<${Models} />`,
  };
  return (Object.hasOwn(views, screen) && views[screen]) || html`<${Card}><${Empty}>There is no such screen.<//><//>`;
}

function titleOf({ screen, part }) {
  if (screen === "campaign") return `Campaign ${part}`;
  if (screen === "customers" && part) return `Customer ${part}`;
  return Object.hasOwn(MENU, screen) ? MENU[screen] : "Not found";
}

const Links = ({ label, kind, items, current }) => html`
  <nav aria-label=${label} class=${kind}>
    ${items.map(([href, words]) => html`<a href=${href} ...${href === current && { "aria-current": "page", onClick: refresh }}>${words}</a>`)}
  </nav>`;

function Screen({ route }) {
  const [title, heading, place] = [titleOf(route), useRef(), `${route.screen}/${route.part}`];
  const first = useRef(place);
  useEffect(() => {
    document.title = `${title} – churn`;
    if (place !== first.current) heading.current.focus();
    first.current = place;
  }, [place]);
  const tab = (part) => `#campaigns${part && `/${part}`}`;
  const tabs = Object.entries(TABS).filter(([part]) => part !== "outcomes" || mayWrite() || !mayRead());
  return html`
    <h1 tabindex="-1" ref=${heading}>${title}</h1>
    ${route.screen === "campaigns" && html`
      <${Links} label="Campaigns" kind="tabs" items=${tabs.map(([part, words]) => [tab(part), words])} current=${tab(route.part)} />`}
    <div class="stack" key=${place}>${viewOf(route)}</div>`;
}

function Notices() {
  const { needsKey, key, model, unreachable, formerVersion } = state;
  return html`
    ${needsKey && html`
      <section class="card" aria-label="Key">
        ${key && html`<p class="problem" role="alert">That key is not accepted.</p>`}
        <${KeyForm} label="This service needs a key" takesFocus=${!model} />
      </section>`}
    ${unreachable && html`<p class="problem" role="alert">${unreachable} The page keeps trying.</p>`}
    ${formerVersion && html`
      <p class="notice" role="status">
        The model changed from ${formerVersion} to ${model.model_version}. What you typed is kept.
        <button class="quiet" onClick=${() => set({ formerVersion: null })}>Dismiss</button>
      </p>`}
    ${model?.demo && html`<p class="notice" id="demo">This is the demo model, trained on a public table. Do not use it for real customers.</p>`}`;
}

function App() {
  const [, redraw] = useState();
  onChange(() => redraw({}));
  const { session, model, key } = state;
  const route = here();
  route.screen ||= session && mayRead() ? "overview" : "customer";
  function forgetKey() {
    sessionStorage.removeItem("key");
    location.reload();
  }
  return html`
    <header class="side">
      <p class="brand"><img src="static/icon.svg" alt="" /> churn</p>
      <${Links} label="Screens" kind="menu" items=${Object.entries(MENU).map(([name, words]) => [`#${name}`, words])}
        current="#${route.screen.replace(/^campaign$/, "campaigns")}" />
      <div class="about">
        ${model && html`<p>Version ${model.model_version}</p>`}
        ${session?.name && html`<p>${session.name}, ${session.journal === "write" ? "may write" : "may only read"}</p>`}
        <p><a href="docs">API</a> ${key && html`<button class="sorter" onClick=${forgetKey}>Forget the key</button>`}</p>
      </div>
    </header>
    <main class="stack">
      <${Notices} />
      ${model ? html`<${Screen} route=${route} />` : html`<h1>${state.needsKey || state.unreachable ? "Welcome" : "Loading…"}</h1>`}
    </main>`;
}

// `churn serve` shows a link with a key for its run. A fragment never leaves the browser.
function follow() {
  const linked = /^#key=(.+)/.exec(location.hash)?.[1];
  if (linked) history.replaceState(null, "", location.pathname);
  return linked ? adoptKey(decodeURIComponent(linked)) : set();
}

async function keepInSync() {
  if (!document.hidden || !state.model) await sync();
  setTimeout(keepInSync, SYNC_EVERY);
}

addEventListener("hashchange", follow);
const linking = follow();
render(html`<${App} />`, document.getElementById("app"));
await linking;
keepInSync();
