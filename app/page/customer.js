// One customer: a form made from the model's fields, scored as it changes.

import { callJson, latestOnly } from "./api.js";
import { signedBar } from "./charts.js";
import { byId, html, percent, showTable } from "./dom.js";

const predict = latestOnly(callJson);

export function showCustomer(model, onNewVersion) {
  const parts = model.fields.map((field, place) => part(field, `field-${place}`, model.example));
  const form = byId("customer-form");
  form.replaceChildren(...parts.map(({ block }) => block));
  form.onsubmit = (event) => event.preventDefault();
  let pause;
  form.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(score, 150);
  };
  score();

  async function score() {
    const record = Object.fromEntries(parts.map(({ name, read }) => [name, read()]));
    let reply;
    try {
      reply = await predict("predict?reasons=8&what_if=true", JSON.stringify(record));
    } catch (error) {
      const problem = (name) => error.fields?.find(({ field }) => field === name)?.problem;
      for (const { name, note } of parts) note("error", problem(name));
      return showScore(null, error.message);
    }
    if (reply.model_version !== model.model_version) return onNewVersion();
    for (const { name, note } of parts) {
      note("warning", reply.warnings.find((text) => text.startsWith(`${name} is `)));
    }
    const side = reply.churn ? "Likely to leave: above" : "Likely to stay: not above";
    const horizon = model.horizon ? ` This is the chance of leaving within ${model.horizon}.` : "";
    showScore(reply, `${side} the threshold of ${percent(reply.threshold)}.${horizon}`);
  }
}

function part(field, id, example) {
  const input = control(field, { id, "aria-describedby": `${id}-note` });
  const message = html("p", { id: `${id}-note` });
  input.value = example[field.name] ?? "";
  return {
    name: field.name,
    block: html("div", {}, html("label", { for: id, title: field.name }, field.sentence ?? field.name), input, message),
    // A number box hides what it cannot parse, and that must not pass for a blank.
    read: () => (input.validity.badInput ? "not a number" : input.value),
    note(kind, text = "") {
      Object.assign(message, { className: kind, textContent: text });
      input.setAttribute("aria-invalid", kind === "error" && text !== "");
    },
  };
}

function control(field, attributes) {
  if (field.kind === "number") return html("input", { type: "number", step: "any", ...attributes });
  const options = field.values.map((value, place) =>
    html("option", { value }, field.kind === "flag" ? ["No", "Yes"][place] : value),
  );
  if (field.pooled) options.push(html("option", { value: "(rare)" }, "(another value)"));
  if (field.may_be_blank) options.push(html("option", { value: "" }, "(blank)"));
  return html("select", attributes, ...options);
}

function showScore(reply, verdict) {
  byId("probability").textContent = reply ? percent(reply.churn_probability) : "–";
  byId("probability").className = reply?.churn ? "likely" : "";
  byId("verdict").textContent = reply ? verdict : `No score: ${verdict}`;
  const reasons = reply?.reasons ?? [];
  const largest = Math.abs(reasons[0]?.effect) || 1;
  const points = (effect) => `${effect < 0 ? "−" : "+"}${Math.abs(100 * effect).toFixed(1)} points`;
  const rows = reasons.map(({ field, effect, sentence }) => [
    sentence ?? field,
    signedBar(effect / largest),
    points(effect),
  ]);
  showTable("reasons", [], rows);
  byId("reasons-note").textContent = reply
    ? `How each field moves the score from a base of ${percent(reply.base_probability)}. ` +
      "This describes the model, not the causes of churn."
    : "";
}
