// The canvas with its status line, legend and panel. The notebook and the exported page both
// drive this, through `actions`: select(index), open(index) and suggest(index).
import { Canvas } from "./canvas.js";
import { html } from "./dom.js";
import { KEYS, listen } from "./input.js";

const MOST_FOLLOWED = 60;

export class View {
  canvas = new Canvas();
  status = html("div", { class: "mk-status", role: "status" });
  advice = html("div", { class: "mk-advice" });
  panel = html("aside", { class: "mk-panel", "aria-live": "polite", hidden: "" });
  legend = html("div", { class: "mk-legend" });
  selection = {};

  constructor(parent, actions) {
    const { canvas } = this;
    this.actions = actions;
    canvas.element.setAttribute("aria-label", `Memory graph. ${KEYS}`);
    const button = (text, title, click) => html("button", { title, "aria-label": title, click }, text);
    const buttons = html(
      "div",
      { class: "mk-buttons" },
      button("+", "Zoom in", () => canvas.zoomBy(1.3)),
      button("−", "Zoom out", () => canvas.zoomBy(1 / 1.3)),
      button("Fit", "Fit the result", () => canvas.fit()),
    );
    const hint = html("div", { class: "mk-hint" }, KEYS);
    const stage = html("div", { class: "mk-stage" }, canvas.element, hint, buttons, this.advice, this.panel);
    // The classes keep Jupyter from typesetting dollar signs; the attribute, from taking our keys.
    const frame = { class: "mk-view tex2jax_ignore mathjax_ignore", "data-lm-suppress-shortcuts": true };
    parent.append(html("div", frame, this.status, stage, this.legend));
    listen(canvas, actions);
    this.resizes = new ResizeObserver(() => this.#onResize());
    this.resizes.observe(stage);
  }

  setDrawing(drawing) {
    this.canvas.setDrawing(drawing);
    this.canvas.setState(this.canvas.state);
  }

  setState(state) {
    const { canvas } = this;
    canvas.setState(state);
    canvas.paint();
    // The camera follows only when the result cannot be read from where it is.
    const nodes = canvas.inFocus;
    const readable = (node) => canvas.isInView(node) && (node.named || nodes.length > MOST_FOLLOWED);
    if (!nodes.every(readable)) canvas.fit();
    this.status.textContent = state.status;
    const attempt = ([query, hits], index) =>
      html("button", { click: () => this.actions.suggest(index) }, `${query} (${hits})`);
    this.advice.replaceChildren(
      ...state.advice.map((sentence) => html("div", {}, sentence)),
      ...(state.tries.length ? ["Try ", ...state.tries.map(attempt)] : []),
    );
    this.#fillLegend();
    this.#fillPanel();
  }

  setSelection(selection) {
    const { canvas } = this;
    this.selection = selection;
    canvas.selected = selection.index ?? null;
    const node = canvas.nodes[canvas.selected];
    if (node && !canvas.isInView(node)) canvas.fit([node]);
    canvas.paint();
    this.#fillPanel();
  }

  #onResize() {
    if (!this.canvas.element.clientWidth) return;
    if (this.hasSize) this.canvas.paint();
    else this.canvas.fit();
    this.hasSize = true;
  }

  #fillLegend() {
    const { state, styles, nodes } = this.canvas;
    const key = (kind, text) => html("span", {}, html("i", { class: kind }), text);
    const explained = (roles, table, kind) =>
      Object.keys(table)
        .filter((role) => roles.has(role) && table[role].meaning)
        .map((role) => key(`${kind} mk-${role}`, table[role].meaning));
    const types = styles.legend.map(([name, colour]) => {
      const entry = key(`mk-swatch ${state.roles ? "mk-hit" : "mk-entity"}`, name);
      entry.style.setProperty("--colour", colour);
      return entry;
    });
    const roles = [
      ...explained(new Set(nodes.map((node) => node.role)), styles.nodeStyles, "mk-swatch"),
      ...explained(new Set(Object.values(state.roles?.edges ?? {})), styles.edgeStyles, "mk-stroke"),
    ];
    this.legend.replaceChildren(html("div", {}, ...roles), html("div", {}, ...types));
  }

  #fillPanel() {
    const { canvas, selection, panel } = this;
    const node = canvas.nodes[selection.index];
    panel.hidden = !node;
    if (!node) return;
    const marked = (pieces) => pieces.map((text, at) => (at % 2 ? html("mark", {}, text) : text));
    const parts = [html("h4", {}, ...marked(selection.name))];
    if (selection.type === null) {
      parts.push(html("p", {}, "Relations refer to this name, but no entity has it."));
    } else {
      parts.push(html("p", {}, ...marked(selection.type)));
      if (node.role !== "hit") {
        if (canvas.state.roles) parts.push(html("p", {}, "The agent has not read this."));
        parts.push(html("button", { click: () => this.actions.open(node.index) }, "Open it"));
      }
      const items = selection.observations.map((pieces) => html("li", {}, ...marked(pieces)));
      parts.push(html("ul", {}, ...items));
      if (selection.more) parts.push(html("p", {}, `… and ${selection.more} more`));
    }
    panel.replaceChildren(...parts);
    this.#placePanel(node);
  }

  // In the top corner where it covers least of the result, and not the selected node.
  #placePanel(selected) {
    const { canvas, panel } = this;
    const { x, y, zoom } = canvas.camera;
    const covered = (fromEdge) =>
      [...canvas.inFocus, selected]
        .filter((node) => node.y * zoom + y < panel.offsetHeight + 25)
        .filter((node) => fromEdge(node.x * zoom + x) < panel.offsetWidth + 70)
        .reduce((sum, node) => sum + (node === selected ? 1000 : 1), 0);
    const right = covered((left) => canvas.element.clientWidth - left);
    panel.classList.toggle("mk-left", covered((left) => left) < right);
  }
}
