// The whole explorer: `controls.js`, a status line, `canvas.js`, `panel.js` and a legend. A notebook
// starts it from `widget.js`, and an exported page from `page.js`.
//
// It has no search logic. Each action goes to `ask(change)`, and comes back through `show(answer)`.
// `answer.now` is the state that was asked for: query, server, search, day, types, opened and selected.
// Nodes and types are known by their index in the drawing.
import { Canvas } from "./canvas.js";
import { Controls, KEYS, Slider, listen } from "./controls.js";
import { Panel } from "./panel.js";
import { html } from "./shapes.js";

// Typing and the slider make streams of changes, in which each one outdates those before it.
export const streamOf = (change) => ["query", "day"].find((key) => key in change);

const question = ({ now }) => JSON.stringify([now.query, now.search]);

export class View {
  status = html("div", { class: "mk-status", role: "status" });
  notice = html("div", { class: "mk-notice", role: "alert" });
  legend = html("div", { class: "mk-legend" });
  isStalled = false;

  constructor(parent, drawing, ask) {
    const actions = {
      ask,
      select: (index) => ask({ selected: this.#unfold(index) ?? index }),
      open: (index) => ask({ open: index }),
      clear: () => this.#clear(ask),
      frame: (indices) => canvas.fit(indices.map((index) => canvas.nodes[index])),
    };
    const canvas = (this.canvas = new Canvas(drawing));
    this.controls = new Controls(drawing, ask);
    this.slider = new Slider(drawing, ask);
    this.panel = new Panel(canvas, actions);
    canvas.element.setAttribute("aria-label", `Memory graph. ${KEYS}`);
    // The canvas has keys for these, so Tab passes them by.
    const button = (text, title, click) => html("button", { title, "aria-label": title, tabindex: -1, click }, text);
    const tools = html(
      "div",
      { class: "mk-tools" },
      html("span", { class: "mk-hint" }, KEYS),
      button("+", "Zoom in", () => canvas.zoomBy(1.3)),
      button("−", "Zoom out", () => canvas.zoomBy(1 / 1.3)),
      button("Fit", "Fit the result", () => canvas.fit()),
    );
    const stage = html("div", { class: "mk-stage" }, canvas.window, tools);
    const body = html("div", { class: "mk-docks" }, stage, this.panel.element);
    // The classes keep Jupyter from typesetting dollar signs. The tabindex keeps the focus in here
    // after a click on any blank part.
    const frame = { class: "mk-view tex2jax_ignore mathjax_ignore", tabindex: -1 };
    const root = html("div", frame, this.controls.element, this.notice, this.status, body, this.slider.element, this.legend);
    parent.append(root);
    listen(root, canvas, actions);
    this.resizes = new ResizeObserver(() => this.answer && canvas.element.clientWidth && canvas.layOut());
    this.resizes.observe(stage);
  }

  // Say why no answer is coming. Until one does, Esc can clear nothing, and so leaves.
  stall(reason) {
    this.isStalled = true;
    this.notice.textContent = reason;
  }

  show(answer) {
    const { canvas } = this;
    const before = this.answer;
    Object.assign(this, { answer, isStalled: false });
    if (before && question(before) !== question(answer)) canvas.unfolded.clear();
    canvas.setAnswer(answer);
    // Measuring or scrolling after a change makes the browser lay the page out. So the canvas is
    // measured first, and scrolled last.
    const wanted = this.#follow(before);
    this.notice.textContent = answer.notice ?? "";
    this.controls.show(answer.now);
    this.slider.show(answer.now.day);
    const left = canvas.nodes.filter((node) => node.exists && !node.element && node.role !== "faded").length;
    const partial = left ? ` ${left.toLocaleString("en")} more nodes are listed but not drawn.` : "";
    const rows = canvas.isInRows ? " Too many to draw at once: point at a node to see its relations." : "";
    this.status.textContent = answer.status + partial + rows;
    this.legend.replaceChildren(...legendFor(canvas));
    this.panel.show(answer);
    if (wanted && canvas.isOnCanvas(wanted)) canvas.scrollTo(wanted, canvas.selected === null ? Infinity : 10);
  }

  // The picture is laid out again only if it has other nodes or edges than before. Returns the node
  // to scroll to, if any.
  #follow(before) {
    const { canvas, answer } = this;
    const picture = JSON.stringify([answer.roles, answer.now.types, [...canvas.unfolded]]);
    if (picture === this.picture) canvas.paint();
    else canvas.layOut(before && question(before) === question(answer));
    this.picture = picture;
    const selected = canvas.nodes[canvas.selected];
    if (selected && canvas.isOnCanvas(selected) && !canvas.isInView(selected)) canvas.fit([selected]);
    // A tall result starts at its first hit.
    const isNew = !before || question(before) !== question(answer);
    return selected ?? (isNew && canvas.inFocus[0]);
  }

  // Choosing a fold opens it, and selects the hit that leads to it. Returns that hit, if any.
  #unfold(index) {
    const hit = this.canvas.nodes[index]?.hit;
    if (hit === undefined) return;
    this.canvas.unfolded.add(hit);
    this.show(this.answer);
    return hit;
  }

  // Esc clears the selection first, then the opened nodes, then the query. Says if there was any.
  #clear(ask) {
    const { selected, opened, query } = this.answer.now;
    const change = selected !== null ? { selected: null } : opened.length ? { opened: [] } : query && { query: "" };
    if (change) ask(change);
    return Boolean(change) && !this.isStalled;
  }
}

// The two rows under the canvas: what shapes and lines mean, and what colours mean.
function legendFor(canvas) {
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
  return [html("div", {}, ...roles, canvas.usual?.remark ?? ""), html("div", {}, ...colours, drawing.sizeCaption)];
}
