// Charts in SVG, drawn at the width that they have, so that their text keeps its size.

import { percent, short } from "../numbers.js";
import { html, useLayoutEffect, useRef, useState } from "../view.js";

const HEIGHT = 220;
const MARGIN = { left: 46, right: 22, top: 12, bottom: 26 };

/** Round values that enclose `low` and `high`, in about so many steps. */
function ticksOf(low, high, steps) {
  const rough = (high - low || 1) / steps;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - first, 1);
  return Array.from({ length: count + 1 }, (_, at) => Number(((first + at) * step).toPrecision(10)));
}

function Plot({ label, xs, ys, showX, showY, isTime, children }) {
  const [node, [width, setWidth]] = [useRef(), useState(0)];
  useLayoutEffect(() => {
    const watcher = new ResizeObserver(([{ contentRect }]) => setWidth(contentRect.width));
    watcher.observe(node.current);
    return () => watcher.disconnect();
  }, []);
  const [first, last, room] = [Math.min(...xs), Math.max(...xs), Math.max(Math.floor(width / 110), 2)];
  const xTicks = isTime ? monthsOf(first, last, room) : ticksOf(first, last, room);
  const yTicks = ticksOf(Math.min(0, ...ys), Math.max(...ys), 4);
  const scale = (low, high, from, to) => (value) =>
    from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5);
  const x = scale(Math.min(first, xTicks[0]), Math.max(last, xTicks.at(-1)), MARGIN.left, width - MARGIN.right);
  const y = scale(yTicks[0], yTicks.at(-1), HEIGHT - MARGIN.bottom, MARGIN.top);
  return html`
    <div class="chart" ref=${node}>
      <svg height=${HEIGHT} role="img" aria-label=${label}>
        ${width > 0 && html`
          ${yTicks.map((tick) => html`
            <line class="rule" x1=${MARGIN.left} x2=${width - MARGIN.right} y1=${y(tick)} y2=${y(tick)} />
            <text x=${MARGIN.left - 6} y=${y(tick) + 4} text-anchor="end">${showY(tick)}</text>`)}
          ${xTicks.map((tick) => html`<text x=${x(tick)} y=${HEIGHT - 6} text-anchor="middle">${showX(tick)}</text>`)}
          ${children(x, y)}`}
      </svg>
    </div>`;
}

function monthsOf(first, last, room) {
  const start = new Date(first - 1);
  const month = (n) => Date.UTC(start.getUTCFullYear(), start.getUTCMonth() + 1 + n);
  const months = [];
  while (month(months.length) <= last) months.push(month(months.length));
  return months.length ? months.filter((_, at) => at % Math.ceil(months.length / room) === 0) : [first];
}

const monthName = (time) =>
  new Date(time).toLocaleDateString("en", { month: "short", year: "2-digit", timeZone: "UTC" }).replace(" ", " ’");
const share = (value) => `${Number((100 * value).toPrecision(3))}%`;

/** `lines` are lists of `[x, y]` by name. With `isTime`, x is a date and y a share. */
export function Lines({ label, lines, mark, isTime }) {
  const series = Object.values(lines).map((line) => line.map(([x, y]) => [isTime ? Date.parse(x) : x, y]));
  const [showX, showY] = isTime ? [monthName, share] : [short, short];
  const all = [...series.flat(), ...(mark ? [mark] : [])];
  return html`
    <${Plot} label=${label} xs=${all.map(([x]) => x)} ys=${all.map(([, y]) => y)} ...${{ showX, showY, isTime }}>
      ${(x, y) => html`
        ${series.map((line, at) => html`
          <g class="series-${at}">
            <polyline points=${line.map((point) => `${x(point[0])},${y(point[1])}`).join(" ")} />
            ${isTime && line.length < 40 && line.map((point) => html`
              <circle cx=${x(point[0])} cy=${y(point[1])} r="3">
                <title>${new Date(point[0]).toISOString().slice(0, 10)}: ${percent(point[1])}</title>
              </circle>`)}
          </g>`)}
        ${mark && html`<circle class="up" cx=${x(mark[0])} cy=${y(mark[1])} r="6" />`}`}
    <//>
    ${series.length > 1 && html`
      <p class="legend">${Object.keys(lines).map((name, at) => html`<span class="series-${at}">${name}</span>`)}</p>`}`;
}

export const Histogram = ({ counts, threshold }) => html`
  <${Plot} label="Customers by probability of leaving" xs=${[0, 1]} ys=${counts} showX=${share} showY=${short}>
    ${(x, y) => counts.map((count, at) => {
      const [from, to] = [at / counts.length, (at + 1) / counts.length];
      const height = count && Math.max(y(0) - y(count), 1.5);
      return html`
        <rect class=${from >= threshold ? "up" : "down"} x=${x(from) + 1} y=${y(0) - height} width=${x(to) - x(from) - 2} height=${height}>
          <title>${share(from)} to ${share(to)}: ${count.toLocaleString("en")}</title>
        </rect>`;
    })}
  <//>`;

/** A bar from the middle, for a value from -1 to 1. */
export const SignedBar = ({ value }) => html`
  <svg class="inline" aria-hidden="true">
    <rect class=${value > 0 ? "up" : "down"} x="${50 + 50 * Math.min(value, 0)}%" width="${50 * Math.abs(value)}%" height="100%" rx="2" />
    <line class="rule" x1="50%" x2="50%" y2="100%" />
  </svg>`;

/** An estimate and its interval, on the scale that holds zero and `all` of its kind. */
export function Interval({ of, all }) {
  const [low, high] = [Math.min(0, ...all.map((one) => one.low)), Math.max(0, ...all.map((one) => one.high))];
  const x = (value) => `${4 + (92 * (value - low)) / (high - low || 1)}%`;
  return html`
    <svg class="inline" aria-hidden="true">
      <line class="zero" x1=${x(0)} x2=${x(0)} y2="100%" />
      <g class=${of.high < 0 ? "series-1" : "series-0"}>
        <line x1=${x(of.low)} x2=${x(of.high)} y1="50%" y2="50%" /><circle cx=${x(of.value)} cy="50%" r="4" />
      </g>
    </svg>`;
}
