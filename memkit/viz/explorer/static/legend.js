// The two rows under the canvas: what shapes and lines mean, and what colours mean.
import { html } from "./dom.js";

export function legendFor(canvas) {
  const { drawing, answer } = canvas;
  const nodes = canvas.nodes.filter((node) => canvas.isOnCanvas(node));
  const key = (kind, text) => html("span", {}, html("i", { class: kind }), text);
  const explained = (roles, table, kind) =>
    Object.keys(table)
      .filter((role) => roles.has(role) && table[role].meaning)
      .map((role) => key(`${kind} mk-${role}`, table[role].meaning));
  const roles = [
    ...explained(new Set(nodes.map((node) => node.role)), drawing.nodeStyles, "mk-swatch"),
    ...explained(new Set(Object.values(answer.roles?.edges ?? {})), drawing.edgeStyles, "mk-stroke"),
  ];
  const colours = drawing.legend.map(([name, colour]) => {
    const entry = key("mk-swatch mk-hit", name);
    entry.style.setProperty("--colour", colour);
    return entry;
  });
  if (drawing.colourBar) {
    const { title, low, high, shades } = drawing.colourBar;
    const bar = html("i", { class: "mk-bar" });
    bar.style.background = `linear-gradient(to right, ${shades.join()})`;
    colours.unshift(html("span", {}, `${title}: ${low} `, bar, high));
  }
  return [html("div", {}, ...roles), html("div", {}, ...colours, drawing.sizeCaption)];
}
