// Which of the model's fields stands for a customer's value, on every screen.

import { edit, state, typed } from "../state.js";
import { html } from "../view.js";
import { Box } from "./forms.js";

const GUESSES = [/value|revenue|margin|charges/i, /balance.*(latest|mean)/i, /balance|saldo|solde/i];

export const amounts = () => state.model.fields.filter((field) => field.kind === "number" && field.high > 1);

export function valueField() {
  const names = amounts().map((field) => field.name);
  const { field } = typed("value");
  if (field === "" || names.includes(field)) return field;
  return GUESSES.map((guess) => names.find((name) => guess.test(name))).find(Boolean) ?? "";
}

export const ValueMenu = () => html`
  <${Box} wide label="Field to take as value" value=${valueField()} onValue=${(field) => edit("value", { field })}
    choices=${[["", "none"], ...amounts().map((field) => [field.name, field.sentence ?? field.name])]} />`;
