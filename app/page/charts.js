import { svg, whole } from "./dom.js";

const LEFT = 64, TOP = 14, WIDTH = 350, HEIGHT = 170;
const short = new Intl.NumberFormat("en", { notation: "compact" }).format;

/** A bar that grows left or right of the middle. `share` is from -1 to 1. */
export function signedBar(share) {
  const width = 50 * Math.abs(share);
  const x = share < 0 ? 50 - width : 50;
  return svg(
    "svg",
    { "aria-hidden": "true" },
    svg("line", { class: "rule", x1: "50%", x2: "50%", y2: "100%" }),
    svg("rect", { class: share < 0 ? "down" : "up", x: `${x}%`, width: `${width}%`, height: "100%" }),
  );
}

export function histogram(counts, threshold) {
  const most = Math.max(...counts, 1);
  const step = WIDTH / counts.length;
  const bars = counts.map((count, place) => {
    const height = (HEIGHT * count) / most;
    const box = { x: LEFT + place * step, y: TOP + HEIGHT - height, width: step - 1, height };
    const side = (place + 0.5) / counts.length > threshold ? "up" : "down";
    return svg("rect", { class: side, ...box }, svg("title", {}, `${whole(count)} customers`));
  });
  return frame("Probability of leaving", ["0%", "50%", "100%"], ["0", "", short(most)], bars);
}

export function gainCurve(curve, plan) {
  const gains = [...curve.map((point) => point.gain), plan.gain];
  const [low, high] = [Math.min(...gains), Math.max(...gains, 1)];
  const most = curve.at(-1).calls || 1;
  const x = (calls) => LEFT + (WIDTH * calls) / most;
  const y = (gain) => TOP + (HEIGHT * (high - gain)) / (high - low);
  const points = curve.map((point) => `${x(point.calls)},${y(point.gain)}`).join(" ");
  return frame("Calls", [0, most / 2, most].map(whole), [low, (low + high) / 2, high].map(short), [
    svg("polyline", { points }),
    svg("circle", { class: "up", cx: x(plan.calls), cy: y(plan.gain), r: 5 }),
    svg("text", { x: x(plan.calls) + 6, y: y(plan.gain) + 20 }, "this plan"),
  ]);
}

/** Axes with a label at each end and in the middle. */
function frame(title, across, up, marks) {
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const rules = up.flatMap((label, place) => {
    const y = TOP + HEIGHT * (1 - place / 2);
    const rule = svg("line", { class: "rule", x1: LEFT, x2: LEFT + WIDTH, y1: y, y2: y });
    return [rule, text(LEFT - 6, y + 4, "end", label)];
  });
  return svg(
    "svg",
    { viewBox: "10 0 435 230", role: "img", "aria-label": `Chart by ${title.toLowerCase()}` },
    ...rules,
    ...across.map((label, place) => text(LEFT + (WIDTH * place) / 2, 202, "middle", label)),
    text(LEFT + WIDTH / 2, 221, "middle", title),
    ...marks,
  );
}
