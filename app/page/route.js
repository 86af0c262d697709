// Each screen's address, such as `#customers?search=17` or `#customers/17`.

import { withQuery } from "./api.js";
import { set } from "./state.js";

export function here() {
  const [, screen, part, query] = /^#?([^/?]*)\/?([^?]*)\??(.*)/s.exec(location.hash);
  const asked = Object.fromEntries(new URLSearchParams(query));
  return { screen, part: new URLSearchParams(`_=${part}`).get("_"), asked };
}

export const link = (screen, part, asked = {}) =>
  withQuery(`#${screen}${part ? `/${encodeURIComponent(part)}` : ""}`, asked);

/** Changes the address's query. With `replace`, Back passes over it, as for each letter typed. */
export function ask(changes, { replace = false } = {}) {
  const { screen, part, asked } = here();
  history[replace ? "replaceState" : "pushState"](null, "", link(screen, part, { ...asked, ...changes }));
  set();
}
